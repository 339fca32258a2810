"""Compiles a text from a Python or OpenCL file as its library would."""
