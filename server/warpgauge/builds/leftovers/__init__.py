"""Reads the commands in what a build left behind. Nothing is run."""
