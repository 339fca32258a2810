"""CMake's commands, by subject."""
