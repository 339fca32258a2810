"""Describes how the addresses of a warp lie."""

from __future__ import annotations

from itertools import pairwise

from warpgauge.model import AccessPattern, WarpSample
from warpgauge.ptx.accesses.costs import WAVEFRONT_BYTES, Warp


def sample_of(warp: Warp, width: int, actual: int, ideal: int) -> WarpSample:
    active = [(lane, each) for lane, each in enumerate(warp) if each is not None]
    start = min(each for _, each in active) // WAVEFRONT_BYTES * WAVEFRONT_BYTES
    addresses = tuple(None if each is None else each - start for each in warp)
    steps = [divmod(b - a, later - lane) for (lane, a), (later, b) in pairwise(active)] or [(0, 0)]
    stride, is_even = steps[0][0], not any(rest for _, rest in steps)
    if is_even and len(set(steps)) == 1:
        pattern = {0: AccessPattern.SAME, width: AccessPattern.CONTIGUOUS}.get(stride, AccessPattern.STRIDED)
        return WarpSample(addresses, width, actual, ideal, pattern, stride)
    first_lane, first = active[0]
    for lane, address in [(lane, at) for lane, at in active if at != first + (lane - first_lane) * stride][
        :1
    ]:
        run, row_stride = lane - first_lane, address - first
        places = ((divmod(lane - first_lane, run), each) for lane, each in active)
        if all(each == first + row * row_stride + column * stride for (row, column), each in places):
            return WarpSample(addresses, width, actual, ideal, AccessPattern.ROWS, stride, run, row_stride)
    return WarpSample(addresses, width, actual, ideal, AccessPattern.IRREGULAR)
