"""Which costly accesses matter: those that waste a real share of their kernel's traffic."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from warpgauge.model import Access, MemorySpace
from warpgauge.model.accesses import COSTLY_RATIO, REAL_SHARE, neighbouring

# Of sectors and wavefronts together. A kernel that hardly uses one space loses little in it.
_LEAST_OF_BOTH_SPACES = 0.03


def with_shares(accesses: Sequence[Access], are_reliable: Sequence[bool]) -> list[Access]:
    """For the accesses of one kernel. One of unknown cost counts as ideal."""
    traffic = {space: sum(each.actual for each in accesses if each.space == space) for space in MemorySpace}
    shared_out = [
        replace(each, waste_share=round((each.actual - each.ideal) / (traffic[each.space] or 1), 4))
        for each in accesses
    ]
    costly = (
        each
        for each, is_reliable in zip(shared_out, are_reliable, strict=True)
        if is_reliable and (each.ratio or 0) >= COSTLY_RATIO
    )
    mattering = set[Access]()
    for group in neighbouring(costly):
        waste = sum(each.actual - each.ideal for each in group)
        shares = [each.waste_share for each in group]
        is_real = max(shares) >= REAL_SHARE or sum(shares) >= 2 * REAL_SHARE
        if is_real and waste >= _LEAST_OF_BOTH_SPACES * sum(traffic.values()):
            # A line that runs once does not matter for standing beside a loop.
            mattering.update(each for each in group if (each.actual - each.ideal) * len(group) * 8 >= waste)
    return [replace(each, matters=each in mattering) for each in shared_out]
