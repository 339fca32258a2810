"""Runs a project's code so that it can harm nothing, and tells what it looked at."""
