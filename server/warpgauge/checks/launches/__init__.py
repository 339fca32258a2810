"""Whether CUDA accepts a launch."""
