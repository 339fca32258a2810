"""Where a kernel's parameters lie in the buffer that a launch passes."""

from __future__ import annotations

import re
from collections.abc import Sequence

from warpgauge.occupancy.calculator import round_up

# An `.align` after the type is about what a pointer points to.
_PARAMETER = re.compile(r"\.param\s+(?:\.align\s+(\d+)\s+)?\.[a-z]+(\d+)[^,)\[]*(?:\[(\d+)\])?")


def parameter_slots(header: str) -> list[range]:
    """The byte range of each parameter of a PTX entry."""
    slots: list[range] = []
    for alignment, bits, count in _PARAMETER.findall(header):
        start = round_up(slots[-1].stop if slots else 0, int(alignment or int(bits) // 8))
        slots.append(range(start, start + int(bits) // 8 * int(count or 1)))
    return slots


def buffer_bytes(slots: Sequence[range]) -> int:
    return slots[-1].stop if slots else 0
