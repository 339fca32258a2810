"""Finds the programs of NVIDIA's wheels."""

from __future__ import annotations

from functools import cache


@cache
def wheel_program(name: str) -> str | None:
    """A program from NVIDIA's wheels, or else from wherever cuda-pathfinder sees one."""
    from cuda.pathfinder import find_nvidia_binary_utility

    found: str | None = find_nvidia_binary_utility(name)
    return found
