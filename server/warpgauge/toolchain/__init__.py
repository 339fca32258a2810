"""Finds and runs the compilers, and parses what they say."""
