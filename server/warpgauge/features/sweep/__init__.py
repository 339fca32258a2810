"""Compiles one kernel with many sets of values, and may time them."""
