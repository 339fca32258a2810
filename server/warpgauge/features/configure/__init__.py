"""Asks a project's own build system for its commands. This runs the project's code, so only on request."""
