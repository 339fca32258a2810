"""The simulation's address space. Each array has an aligned base, so far from the next that it names it."""

from __future__ import annotations

from enum import Enum


class Space(Enum):
    GLOBAL = "global"
    SHARED = "shared"
    LOCAL = "local"
    GENERIC = "generic"  # the address tells

    __hash__ = object.__hash__  # Enum's own is written in Python, and each access needs it


# Where cvta puts each space among the generic addresses.
WINDOWS = {Space.GLOBAL: 0, Space.SHARED: 1 << 60, Space.LOCAL: 1 << 61}
_WINDOW_BYTES = 1 << 32
# All extern __shared__ arrays start here. Shared addresses have 32 bits, and some code keeps only 24.
DYNAMIC_SHARED = 1 << 23
_STATIC_SHARED = 1 << 24
_SPACING = 1 << 20  # of shared arrays, and of frames
GLOBAL_SPACING = 1 << 40


def static_shared_base(number: int) -> int:
    return _STATIC_SHARED + number * _SPACING


def global_base(number: int) -> int:
    """For a variable of the module, or to give to a parameter that is a pointer."""
    return (number + 1) * GLOBAL_SPACING


def frame_base(depth: int) -> int:
    return (depth + 1) * _SPACING


def space_of(generic: int) -> Space:
    inside = (each for each in (Space.SHARED, Space.LOCAL) if 0 <= generic - WINDOWS[each] < _WINDOW_BYTES)
    return next(inside, Space.GLOBAL)


def nearest_base(address: int) -> int:
    """That of the shared array or the frame that an address belongs to, even if it has left it."""
    if DYNAMIC_SHARED <= address < _STATIC_SHARED - _SPACING:
        return DYNAMIC_SHARED
    return (address + _SPACING // 2) & -_SPACING
