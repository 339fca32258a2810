"""Finds the device code in Python files by walking their syntax trees. None of it is imported or run."""
