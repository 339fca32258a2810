"""Races, overruns and the other faults that a simulation of a block shows."""
