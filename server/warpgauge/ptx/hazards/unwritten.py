"""Finds reads of shared memory that nothing has written."""

from __future__ import annotations

from collections import Counter

from warpgauge.model.hazards import Unwritten
from warpgauge.ptx.hazards.code import Array
from warpgauge.ptx.hazards.masks import extent_of, lanes_meeting, lowest
from warpgauge.ptx.hazards.suspects import MOST_WITNESSES, Suspect, Suspects, cell_of, seeds_of
from warpgauge.ptx.hazards.touches import Touch
from warpgauge.ptx.simulation.steps import Step

ALL = -1
_MOST_ALIGNMENT = 16


class Contents:
    def __init__(self, suspects: Suspects) -> None:
        self._suspects = suspects
        self.written: dict[Array, int] = {}  # the bytes that may have been
        self.read: dict[Array, int] = {}
        self._witnesses = Counter[Step]()

    def touch(self, touch: Touch) -> None:
        array, cells = touch.array, touch.cells
        written = self.written.get(array, 0)
        if fills(touch.access.step):
            self.written[array] = written | cells
            return
        self.read[array] = self.read.get(array, 0) | (cells or ALL)
        if (
            cells & ~written
            and touch.access.is_certain
            and self._witnesses[touch.access.step] < MOST_WITNESSES
        ):
            self._report(touch, cells & ~written)

    def _report(self, touch: Touch, unwritten: int) -> None:
        step, base = touch.access.step, touch.array.base
        self._witnesses[step] += 1

        def lanes_at(offset: int, width: int) -> int:
            return lanes_meeting(touch.address, touch.lanes, base - offset, width, unwritten, wholly=True)

        seeds = seeds_of(step, touch.number, lanes_at) or {touch.number: {}}
        by_register = seeds[touch.number]
        for index, (name, lanes) in enumerate(by_register.items()):
            size = touch.width // len(by_register)
            if lanes and (padding := self._after_written(touch, index * size, size) & lanes):
                is_copied = self._suspects.code.origins(touch.access.frame.routine).is_only_stored(name)
                by_register[name] &= ~padding if is_copied else lanes
        if not any(by_register.values()):
            return
        thread = lowest(next(filter(None, by_register.values())))
        address = touch.address_of(thread) or 0
        start = address - base + lowest(unwritten >> address - base)
        hazard = Unwritten(
            site=self._suspects.site(step, thread),
            cell=cell_of(step, touch.array, base + start),
            end=start + lowest(~(unwritten >> start)),
        )
        self._suspects.add(Suspect(hazard, (step,), (touch.access,), touch.is_early, seeds, needs_proof=True))

    def _after_written(self, touch: Touch, offset: int, size: int) -> int:
        """The lanes for which this part of the read may be the padding of a struct."""
        extent, array = extent_of(touch.address, touch.lanes), touch.array
        before = min((extent.pitch if extent else 0) or _MOST_ALIGNMENT, _MOST_ALIGNMENT) - size
        written = self.written.get(array, 0) << _MOST_ALIGNMENT
        start = array.base - _MOST_ALIGNMENT - offset + before
        return (
            lanes_meeting(touch.address, touch.lanes, start, before, written, wholly=False)
            if before > 0
            else 0
        )


def fills(step: Step) -> bool:
    """An atomic sum or maximum of an unwritten cell is no better than the cell was."""
    opcode = step.operation.opcode
    return step.writes and (not opcode.startswith(("atom", "red")) or ".exch" in opcode)
