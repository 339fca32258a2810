"""CMake's language: its syntax, its values, and running a script."""
