"""The occupancy calculator and the limits of each architecture."""
