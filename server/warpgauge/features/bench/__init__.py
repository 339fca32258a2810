"""Times a real kernel on the GPU."""
