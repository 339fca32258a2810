"""Compiles kernels with other template arguments, macros and constants than the file has."""
