"""Reads and edits source text without compiling it."""
