"""Runs one block of a kernel under one set of values, and sifts what it has met."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from functools import partial

from warpgauge.model.hazards import Overrun, Race, Unmet, Unwritten
from warpgauge.ptx.hazards.code import KernelCode
from warpgauge.ptx.hazards.conditions import Conditions
from warpgauge.ptx.hazards.suspects import Suspect
from warpgauge.ptx.hazards.uses import Follower, Settled, Trail
from warpgauge.ptx.hazards.watcher import Trapped, Watcher
from warpgauge.ptx.hazards.wraps import Start
from warpgauge.ptx.simulation.block import simulate
from warpgauge.ptx.simulation.interface import Effort, Scenario
from warpgauge.ptx.simulation.machine import OutOfWork
from warpgauge.ptx.simulation.observer import Observer
from warpgauge.ptx.simulation.steps import Step

_MOST_TRAILS = 12


class Run:
    def __init__(
        self,
        code: KernelCode,
        conditions: Conditions,
        scenario: Scenario,
        follows_order: bool,
        expected: Mapping[Step, Start],
        check: Callable[[], None],
        effort: Effort,
    ) -> None:
        self._code, self.scenario, self._check, self._effort = code, scenario, check, effort
        self._new_watcher = partial(Watcher, code, conditions, scenario, follows_order)
        self.watcher = self._new_watcher()
        self.watcher.wraps.expected = expected
        self.is_finished = self.has_trapped = self.is_cut = False
        try:
            self.is_finished, self.is_cut = self._simulate(self.watcher)
            with suppress(OutOfWork):
                self.watcher.order.conclude(self.is_finished)
        except Trapped:
            self.has_trapped = True
        effort.work += self.watcher.races.work
        self.suspects = self.watcher.suspects.found
        self.reach = self.watcher.reach.beyond_the_given(self.is_finished and None not in scenario.block)

    def _simulate(self, observer: Observer) -> tuple[bool, bool]:
        own = Effort()
        try:
            code = self._code
            return simulate(
                code.program, code.function.name, self.scenario, observer, self._check, own
            ), own.met_a_limit
        finally:
            self._effort.work += own.work

    @property
    def is_fit(self) -> bool:
        """False where the values cannot be those that the kernel was written for."""
        return not self.has_trapped and not any(
            isinstance(each.hazard, Overrun) for each in self.suspects.values()
        )

    def has_reached(self, suspect: Suspect) -> bool:
        return self.watcher.suspects.has_run_in_order(suspect.steps)

    def may_write(self, suspect: Suspect) -> bool:
        """Whether this run may have written the cell that another run has found unwritten."""
        cell = suspect.hazard.cell if isinstance(suspect.hazard, Unwritten) else None
        return cell is not None and any(
            (array.storage, array.name) == (cell.storage, cell.array) and written >> (cell.offset or 0) & 1
            for array, written in self.watcher.contents.written.items()
        )

    def that_matter(self, suspects: Iterable[Suspect]) -> list[Suspect]:
        """Without those that another explains, and those of which nothing comes."""
        suspects = [each for each in suspects if not self._is_explained(each) and self._is_read(each)]
        trails = {id(each): trail for each in suspects if (trail := self._trail(each))}
        followed = [each for each in trails.values() if each.seeds][:_MOST_TRAILS]
        is_finished = False
        if followed:
            with suppress(Settled, Trapped):
                is_finished, _ = self._simulate(Follower(self._new_watcher(), followed, self.scenario))

        def matters(trail: Trail) -> bool:
            if trail.needs_proof or not trail.seeds:
                return trail.is_used
            return (
                trail.is_used
                or trail.is_lost
                or not (is_finished and any(trail is each for each in followed))
            )

        return [each for each in suspects if id(each) not in trails or matters(trails[id(each)])]

    def _is_explained(self, suspect: Suspect) -> bool:
        hazard = suspect.hazard
        if isinstance(hazard, Race | Unwritten) and any(
            isinstance(e.hazard, Unmet) for e in self.suspects.values()
        ):
            return True
        return isinstance(hazard, Unwritten) and any(
            isinstance(each.hazard, Race) and each.hazard.cell.array == hazard.cell.array
            for each in self.suspects.values()
        )

    def _is_read(self, suspect: Suspect) -> bool:
        """Threads may all write a spare cell that nothing reads."""
        return not suspect.cells or bool(
            self.watcher.contents.read.get(suspect.cells[0], 0) & suspect.cells[1]
        )

    def _trail(self, suspect: Suspect) -> Trail | None:
        if suspect.seeds is None:
            return None

        def is_read(register: str) -> bool:
            return len(re.findall(rf"{re.escape(register)}\b", self._code.text)) > 1

        seeds = {
            number: live
            for number, by_register in suspect.seeds.items()
            if (live := {name: lanes for name, lanes in by_register.items() if lanes and is_read(name)})
        }
        return Trail(seeds, suspect.needs_proof)
