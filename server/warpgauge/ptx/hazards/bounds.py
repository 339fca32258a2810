"""Accesses that leave their array, or are not aligned to their width."""

from __future__ import annotations

from collections import Counter
from itertools import pairwise

from warpgauge.model.facts import SharedReach
from warpgauge.model.hazards import Misaligned, Overrun, Storage
from warpgauge.ptx.hazards.code import Array
from warpgauge.ptx.hazards.conditions import Conditions
from warpgauge.ptx.hazards.masks import Extent, lowest
from warpgauge.ptx.hazards.suspects import MOST_WITNESSES, Suspect, Suspects, cell_of, seeds_of
from warpgauge.ptx.simulation.observer import Access
from warpgauge.ptx.simulation.steps import Step
from warpgauge.ptx.simulation.values import in_lanes

_MOST_SHARED_BYTES = 2**18  # more than any GPU has


class Bounds:
    def __init__(self, suspects: Suspects, conditions: Conditions) -> None:
        self._suspects, self._conditions = suspects, conditions
        self._witnesses = Counter[tuple[type, Step]]()

    def holds(self, access: Access, extent: Extent, array: Array) -> bool:
        """Reports what is wrong, and says whether the access lies within the array."""
        width = access.step.width or 1
        if (extent.low | extent.pitch) % width:
            self._misaligned(access, extent, array)
        if array.storage is Storage.GLOBAL or self.are_inside(extent, width, array):
            return True
        is_open = array.storage is Storage.DYNAMIC_SHARED and not _needs_room(access, self._conditions)
        if not is_open and self._counts(Overrun, access):
            self._overrun(access, extent, array, _size_of(array))
        return False

    def are_inside(self, extent: Extent, width: int, array: Array) -> bool:
        return extent.low >= array.base and extent.high + width <= array.base + _size_of(array)

    def _counts(self, kind: type, access: Access) -> bool:
        """Code is there to be run, so a condition on whole warps does not excuse its first run."""
        suspects = self._suspects
        if not access.is_certain and not (
            access.has_known_lanes
            and suspects.runs_of(access.step) == 1
            and not suspects.code.picks_lanes(fork for fork, _ in access.arms)
        ):
            return False
        self._witnesses[kind, access.step] += 1
        return self._witnesses[kind, access.step] <= MOST_WITNESSES

    def _misaligned(self, access: Access, extent: Extent, array: Array) -> None:
        if not self._counts(Misaligned, access):
            return
        step, suspects = access.step, self._suspects
        thread, address = next(each for each in _addresses(access, extent) if each[1] % (step.width or 1))
        hazard = Misaligned(site=suspects.site(step, thread), cell=cell_of(step, array, address))
        suspects.add(Suspect(hazard, (step,), (access,), suspects.is_early(step)))

    def _overrun(self, access: Access, extent: Extent, array: Array, size: int) -> None:
        step, suspects, addresses = access.step, self._suspects, dict(_addresses(access, extent))

        def outside(offset: int, width: int) -> int:
            inside = range(array.base - offset, array.base + size - offset - width + 1)
            return sum(1 << lane for lane, address in addresses.items() if address not in inside)

        thread = lowest(outside(0, step.width or 1))
        cell, end = cell_of(step, array, addresses[thread]), extent.high + (step.width or 1) - array.base
        hazard = Overrun(site=suspects.site(step, thread), cell=cell, end=end)
        seeds = None if step.writes else seeds_of(step, suspects.number, outside)
        suspects.add(Suspect(hazard, (step,), (access,), suspects.is_early(step), seeds))


def _needs_room(access: Access, conditions: Conditions) -> bool:
    return access.is_certain and not conditions.is_optional(access)


def _size_of(array: Array) -> int:
    return _MOST_SHARED_BYTES if array.size is None else array.size


def _addresses(access: Access, extent: Extent) -> list[tuple[int, int]]:
    numbers = in_lanes(access.address, extent.lanes)
    return [(lane, each or 0) for lane, each in zip(extent.lanes, numbers, strict=True)]


class Reach:
    """How far a block is certain to reach into dynamic shared memory."""

    def __init__(self, suspects: Suspects, conditions: Conditions, array: Array) -> None:
        self._code, self._conditions, self._array = suspects.code, conditions, array
        self._furthest: Access | None = None
        self._reached = 0
        self._widths: set[int] = set()
        self.is_open = False  # an access may lie anywhere

    def see(self, access: Access, extent: Extent | None) -> None:
        width = access.step.width
        reached = extent.high - self._array.base + (width or 1) if extent else 0
        if extent and self._furthest and reached <= self._reached:
            return
        self.is_open |= not (extent and width and access.is_certain)
        is_beyond = self._array.size is not None and reached >= self._array.size
        if is_beyond and not _needs_room(access, self._conditions):
            self.is_open = True
        elif access.is_certain:
            self._widths.add(width or 1)
            if reached > self._reached or not self._furthest:
                self._reached, self._furthest = reached, access

    def beyond_the_given(self, is_finished: bool) -> SharedReach | None:
        given = self._array.size
        if not self._furthest or given is None or 0 < given >= self._reached:
            return None
        addresses = sorted({each for each in self._furthest.addresses if each is not None})
        strides = {after - before for before, after in pairwise(addresses)}
        sizes = *sorted(self._widths), *(strides if len(strides) == 1 else ())
        place = next(iter(self._code.places_of(self._furthest.step, self._furthest.frame)), None)
        return SharedReach(given, self._reached, is_finished and not self.is_open, sizes, place)
