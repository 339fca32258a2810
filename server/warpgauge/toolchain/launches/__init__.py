"""Asks the host compiler for the values of each launch."""
