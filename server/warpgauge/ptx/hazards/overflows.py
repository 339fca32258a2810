"""Looks for a wrapped index in the last block of a launch, and then for the first block that has it."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cache

from warpgauge.model import Dim3
from warpgauge.model.hazards import Hazard, Wrap
from warpgauge.ptx.hazards.trials import FIRST, LARGE, Trials
from warpgauge.ptx.hazards.wraps import WRAP, Start
from warpgauge.ptx.simulation.steps import Step

_MOST_SEARCHED = 3


def overflows(trials: Trials, shape: Dim3, last: Dim3) -> Iterator[Hazard]:
    first, second = (
        trials.run(shape, each, LARGE, is_brief=True).watcher.wraps for each in (FIRST, trials.second)
    )
    steps = (
        abs(second.starts[step].address - each.address)
        for step, each in first.starts.items()
        if step in second.starts
    )
    if first.furthest + max(steps, default=0) * max(last) < WRAP // 4:
        return
    x, y, z = trials.second
    units = [
        trials.run(shape, each, LARGE, is_brief=True).watcher.wraps.starts
        for each in ((x, 0, 0), (0, y, 0), (0, 0, z))
    ]

    @cache
    def wraps_in(index: Dim3) -> dict[object, Hazard]:
        run = trials.new_run(shape, index, LARGE, True, dict(_extended(first.starts, units, index)))
        wraps = (each for each in run.suspects.values() if isinstance(each.hazard, Wrap))
        sure = (e for e in wraps if not trials.unknown or (e.is_early and not trials.is_fed_by_guesses(e)))
        return {each.key: each for each in trials.hazards(run, sure, LARGE)}

    # A grid is often rounded up, so that its last blocks have no work.
    x, y, z = (each * 9 // 10 for each in last)
    corners = (last, (x, *last[1:]), (last[0], y, last[2]), (x, y, z), (0, *last[1:]))
    if wrong := next(filter(wraps_in, corners), None):
        for key in list(wraps_in(wrong))[:_MOST_SEARCHED]:
            yield wraps_in(_first_with(key, wraps_in, wrong))[key]


def _extended(
    starts: Mapping[Step, Start], units: Sequence[Mapping[Step, Start]], index: Dim3
) -> Iterator[tuple[Step, Start]]:
    """Where each access would begin in a block, going by one block along each axis."""
    for step, start in starts.items():
        if all(step in unit and unit[step].lane == start.lane for unit in units):
            moves = ((unit[step].address - start.address) * n for unit, n in zip(units, index, strict=True))
            yield step, replace(start, address=start.address + sum(moves))


def _first_with(key: object, wraps_in: Callable[[Dim3], Mapping[object, Hazard]], last: Dim3) -> Dim3:
    index = list(last)
    for axis in (2, 1, 0):
        low = 0
        while low < index[axis]:
            middle = (low + index[axis]) // 2
            x, y, z = (middle if each == axis else index[each] for each in range(3))
            if key in wraps_in((x, y, z)):
                index[axis] = middle
            else:
                low = middle + 1
    return index[0], index[1], index[2]
