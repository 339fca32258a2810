"""Predicts one kernel's accesses, from plain data. A worker that runs this imports little else."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace

from warpgauge.model import Location
from warpgauge.ptx.accesses.prediction import Prediction, predict
from warpgauge.ptx.accesses.trials import KernelCode, Runner
from warpgauge.ptx.simulation.flow import Unreadable
from warpgauge.ptx.simulation.interface import Effort
from warpgauge.ptx.simulation.program import Program
from warpgauge.ptx.simulation.task import KernelTask

# The first setups are always tried, enough for 32 to 1024 threads by doubling; others while work is left.
_ALWAYS_TRIED, _BLOCKS_OF_WORK = 6, 4
Outcome = tuple[list[Prediction], Effort]  # of one kernel under one setup


@dataclass(frozen=True)
class Task(KernelTask[list[Outcome]]):
    def result(self, check: Callable[[], None]) -> list[Outcome]:
        """An outcome for each setup that there was work for."""

        def line_of(places: Sequence[Location]) -> Location | None:
            own = [place for place in places if place.path in self.own_files]
            return next((place for place in own if place.path == self.path), own[0] if own else None)

        try:
            code = KernelCode(Program(self.module, check), self.mangled_name, line_of, self.is_optimised)
        except Unreadable:
            return [([], Effort()) for _ in self.setups]
        outcomes, work_left = list[Outcome](), _BLOCKS_OF_WORK * self.most_work
        for setup in self.setups:
            if len(outcomes) >= _ALWAYS_TRIED and work_left <= 0:
                break
            runner = Runner(code, setup, self.most_work, check)
            outcomes.append((predict(runner), runner.effort))
            work_left -= runner.effort.work
        return outcomes

    @staticmethod
    def moved(result: list[Outcome], now: Mapping[Location, Location]) -> list[Outcome]:
        def moved(prediction: Prediction) -> Prediction:
            access = replace(prediction.access, location=now[prediction.access.location])
            return replace(prediction, access=access)

        return [(list(map(moved, predictions)), effort) for predictions, effort in result]
