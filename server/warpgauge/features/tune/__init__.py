"""Compiles register caps and fixes, to see what each gives."""
