"""Checks figures against the GPU."""
