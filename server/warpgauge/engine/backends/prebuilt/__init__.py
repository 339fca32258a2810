"""Reads what is already built: PTX, cubins, fatbins, objects, libraries and executables."""
