"""Reads CMake projects. `interpreter` runs the scripts, and `compile_line` does what the generator would."""
