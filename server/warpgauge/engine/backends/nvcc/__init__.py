"""Compiles CUDA source with nvcc."""
