"""Processes, temporary folders, files and the cache. Nothing here knows CUDA."""
