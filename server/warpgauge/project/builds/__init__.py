"""Reads build scripts without running them. Each build system becomes the one model in `commands.py`."""
