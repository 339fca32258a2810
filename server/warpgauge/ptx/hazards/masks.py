"""Sets of lanes and of bytes as the bits of an integer, so that most accesses need no work for each lane."""

from __future__ import annotations

from math import gcd
from typing import NamedTuple

from warpgauge.occupancy.architectures import WARP_SIZE
from warpgauge.ptx.simulation.values import Lanes, Pattern, Value, Varying, in_lanes, numbers_of, remembered

FULL_WARP = (1 << WARP_SIZE) - 1


def mask_of(lanes: Lanes) -> int:
    return (1 << len(lanes)) - 1 if isinstance(lanes, range) else remembered(_mask_of, lanes)


def _mask_of(lanes: Lanes) -> int:
    return sum(1 << lane for lane in lanes)


def lanes_in(mask: int) -> Lanes:
    return range(mask.bit_length()) if mask & (mask + 1) == 0 else remembered(_lanes_in, mask)


def _lanes_in(mask: int) -> Lanes:
    return tuple(lane for lane, bit in enumerate(reversed(f"{mask:b}")) if bit == "1")


def lowest(mask: int) -> int:
    return (mask & -mask).bit_length() - 1


def warp_of(lane: int) -> int:
    return FULL_WARP << lane - lane % WARP_SIZE


def warps_of(mask: int) -> int:
    """All lanes of each warp that has one of these."""
    starts = range(0, mask.bit_length(), WARP_SIZE)
    return sum(FULL_WARP << start for start in starts if mask >> start & FULL_WARP)


class Extent(NamedTuple):
    """Where the lanes whose address is known point."""

    lanes: Lanes
    low: int
    high: int
    pitch: int  # it divides the distance between any two


def extent_of(address: Value, lanes: Lanes) -> Extent | None:
    if not isinstance(address, Varying):
        return None if address is None else Extent(lanes, address, address, 0)
    extent, shift = remembered(_extent_of, address.pattern, lanes), address.shift
    return extent and Extent(extent.lanes, extent.low + shift, extent.high + shift, extent.pitch)


def _extent_of(pattern: Pattern, lanes: Lanes) -> Extent | None:
    numbers = numbers_of((pattern, 0), lanes)
    if not (known := {each for each in numbers if each is not None}):
        return None
    if None in numbers:
        lanes = tuple(lane for lane, each in zip(lanes, numbers, strict=True) if each is not None)
    low = min(known)
    return Extent(lanes, low, max(known), gcd(*(each - low for each in known)))


def bytes_at(address: Value, extent: Extent, width: int, base: int) -> int:
    """The bytes that these lanes cover, counted from `base`, which none may lie below."""
    if not isinstance(address, Varying) or not extent.pitch:
        return (1 << width) - 1 << extent.low - base
    return remembered(_bytes_at, address.pattern, extent.lanes, width) << extent.low - base


def _bytes_at(pattern: Pattern, lanes: Lanes, width: int) -> int:
    starts = {each or 0 for each in numbers_of((pattern, 0), lanes)}
    low, high = min(starts), max(starts)
    digits, ones = bytearray(b"0" * (high - low + width)), b"1" * width
    for start in starts:
        digits[high - start : high - start + width] = ones
    return int(digits, 2)


def lanes_meeting(address: Value, lanes: Lanes, start: int, width: int, cells: int, wholly: bool) -> int:
    """The lanes with some, or all, of `width` bytes among the cells, from their address less `start`."""
    digits = f"{cells:b}"[::-1]
    needed = width if wholly else 1
    return sum(
        1 << lane
        for lane, each in zip(lanes, in_lanes(address, lanes), strict=True)
        if each is not None
        and each >= start
        and digits.count("1", each - start, each - start + width) >= needed
    )
