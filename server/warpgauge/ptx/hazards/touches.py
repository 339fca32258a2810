"""Shared accesses as sets of bytes, and which threads of two accesses meet in a cell."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import lru_cache
from math import gcd

from warpgauge.model.hazards import Action
from warpgauge.occupancy.architectures import WARP_SIZE
from warpgauge.ptx.hazards.code import Array
from warpgauge.ptx.hazards.masks import Extent, bytes_at, extent_of, lanes_in, mask_of, warp_of
from warpgauge.ptx.simulation.arithmetic import added, bits_of, types_of
from warpgauge.ptx.simulation.observer import Access
from warpgauge.ptx.simulation.values import Content, Lanes, Value, Varying, in_lanes, numbers_of, remembered

MATRIX_ACCESSES = ("ldmatrix", "stmatrix", "wmma")
_SHAPE = re.compile(r"\.m(\d+)n(\d+)k(\d+)")
Sharers = Mapping[int, int]  # for a lane of one access, the other lanes of a second that have a byte of its


@dataclass(slots=True, eq=False)
class Touch:
    """The part of a shared access that lies in one array."""

    access: Access
    number: int  # of its event
    action: Action
    array: Array
    address: Value  # None: anywhere in the array
    lanes: Lanes
    width: int
    cells: int
    is_of_warps: bool  # a warp does it as one, as with ldmatrix
    is_early: bool
    stored: Value = None
    source: Access | None = None  # the global load whose result it stores
    joins_before: int = 0

    def only(self, mask: int) -> Touch:
        """For those of its lanes that are in the mask."""
        own = mask_of(self.lanes)
        if not own & ~mask:
            return self
        lanes = lanes_in(own & mask)
        extent = extent_of(self.address, lanes) if lanes else None
        cells = bytes_at(self.address, extent, self.width, self.array.base) if extent else 0
        return replace(self, lanes=lanes, cells=cells)

    def address_of(self, lane: int) -> int | None:
        return in_lanes(self.address, (lane,))[0]

    def relative_to(self, origin: int) -> Content:
        address = self.address
        return (
            (address.pattern, address.shift - origin)
            if isinstance(address, Varying)
            else (address or 0) - origin
        )


def sharers(
    first: tuple[Content, Lanes, int],
    second: tuple[Content, Lanes, int],
    excuses_writers: bool,
    of_warps: bool,
) -> Sharers:
    """Each access is its address, lanes and width.

    With `excuses_writers`, a lane of the second that has the same cell in the first does not count.
    """
    starts = [[each or 0 for each in numbers_of(address, lanes)] for address, lanes, _ in (first, second)]
    unit = gcd(first[2], second[2], *starts[0], *starts[1])
    holders: list[dict[int, int]] = [{}, {}]
    for (_, lanes, width), own_starts, by_cell in zip((first, second), starts, holders, strict=True):
        for offset in range(0, width, unit):
            for lane, start in zip(lanes, own_starts, strict=True):
                by_cell[start + offset] = by_cell.get(start + offset, 0) | 1 << lane
    found: dict[int, int] = {}
    for offset in range(0, first[2], unit):
        for lane, start in zip(first[1], starts[0], strict=True):
            if others := holders[1].get(start + offset):
                excused = holders[0][start + offset] if excuses_writers else 1 << lane
                if others := others & ~(excused | warp_of(lane) if of_warps else excused):
                    found[lane] = found.get(lane, 0) | others
    return found


def all_pairs(first: Lanes, second: Lanes) -> Sharers:
    others = mask_of(second)
    return {lane: others & ~(1 << lane) for lane in first if others != 1 << lane}


def matrix_rows(access: Access) -> tuple[Value, Extent, int] | None:
    """A wmma load or store as if each lane had one row: their address, extent and bytes."""
    step = access.step
    layout = _layout(step.operation.opcode)
    stride = access.frame.read(step.inputs[1]) if step.inputs[1:] else None
    lane_id = access.frame.read("%laneid")
    if not layout or not isinstance(stride, int) or not isinstance(lane_id, Varying):
        return None
    rows, row_bytes, bits = layout
    address = added(access.address, lane_id.times(stride * bits // 8), 64)
    extent = extent_of(address, remembered(_first_of_each_warp, access.lanes, rows))
    return (address, extent, row_bytes) if extent else None


def _first_of_each_warp(lanes: Lanes, count: int) -> Lanes:
    return tuple(lane for lane in lanes if lane % WARP_SIZE < count)


@lru_cache(maxsize=64)
def _layout(opcode: str) -> tuple[int, int, int] | None:
    if not opcode.startswith("wmma") or not (shape := _SHAPE.search(opcode)):
        return None
    m, n, k = map(int, shape.groups())
    rows, columns = {"a": (m, k), "b": (k, n)}.get(opcode.split(".")[2], (m, n))
    rows, columns = (columns, rows) if ".col" in opcode else (rows, columns)
    bits = bits_of(types_of(opcode)[-1])
    return rows, columns * bits // 8, bits
