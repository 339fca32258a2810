"""Reads `setup.py` by walking its syntax tree. Nothing of the script is imported or handed to Python to run.

One run follows one path through the script. Where a condition is not known, `exploration` runs the other
paths too, and what differs between their commands becomes an unknown.
"""
