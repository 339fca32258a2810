"""Looks for one kernel's hazards, from plain data. A worker that runs this imports little else."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace

from warpgauge.model import Location
from warpgauge.model.hazards import Places
from warpgauge.ptx.hazards.code import KernelCode
from warpgauge.ptx.hazards.search import Outcome, Search
from warpgauge.ptx.hazards.trials import Trials
from warpgauge.ptx.hazards.unmodelled import unmodelled_in
from warpgauge.ptx.simulation.flow import Unreadable
from warpgauge.ptx.simulation.program import Program
from warpgauge.ptx.simulation.task import KernelTask

# The first setups are always tried, enough for 32 to 1024 threads by doubling; others while work is left.
_ALWAYS_TRIED, _BLOCKS_OF_WORK = 6, 3


@dataclass(frozen=True)
class Findings:
    outcomes: list[Outcome] = field(default_factory=list)  # one for each setup that there was work for
    unmodelled: str | None = None


@dataclass(frozen=True)
class Task(KernelTask[Findings]):
    def result(self, check: Callable[[], None]) -> Findings:
        def own_places(places: Places) -> Places:
            return tuple(place for place in places if place.path in self.own_files)

        try:
            code = KernelCode(
                Program(self.module, check, is_thorough=True),
                self.mangled_name,
                self.setups[0].pointers,
                own_places,
            )
        except Unreadable:
            return Findings()
        outcomes, work_left = list[Outcome](), _BLOCKS_OF_WORK * self.most_work
        unmodelled = unmodelled_in(code)
        for setup in self.setups:
            if len(outcomes) >= _ALWAYS_TRIED and work_left <= 0:
                break
            trials = Trials(code, setup, not unmodelled, self.most_work, check)
            outcomes.append(Search(trials, self.is_optimised).outcome())
            work_left -= trials.effort.work
        return Findings(outcomes, unmodelled)

    @staticmethod
    def moved(result: Findings, now: Mapping[Location, Location]) -> Findings:
        def moved(outcome: Outcome) -> Outcome:
            reach = outcome.reach and replace(
                outcome.reach, place=outcome.reach.place and now[outcome.reach.place]
            )
            return replace(
                outcome, hazards=[each.moved(now.__getitem__) for each in outcome.hazards], reach=reach
            )

        return replace(result, outcomes=list(map(moved, result.outcomes)))
