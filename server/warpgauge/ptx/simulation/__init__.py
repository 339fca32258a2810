"""Runs one block of a kernel through its PTX, with integers only. `block.simulate` is the way in."""
