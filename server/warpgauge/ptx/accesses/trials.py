"""Simulates a kernel for one set of values."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

from warpgauge.model import Dim3
from warpgauge.ptx.accesses.sites import LineOf, Row, sites_of
from warpgauge.ptx.accesses.tally import Tally, Total
from warpgauge.ptx.simulation.block import simulate
from warpgauge.ptx.simulation.inputs import LOADED, SIZES, Slot, given, slots_of, stand_in
from warpgauge.ptx.simulation.interface import Effort, Scenario, Setup
from warpgauge.ptx.simulation.program import Program
from warpgauge.ptx.simulation.shapes import blocks_to_run, whole_grid


@dataclass
class Trial:
    values: Mapping[Slot, int]
    totals: dict[Row, Total] = field(default_factory=dict)  # for an average block
    is_finished: bool = True
    overruns: bool = False  # a static shared array, which a right block shape would not
    reads_data: bool = False  # a stand-in for an integer in memory was asked for


class KernelCode:
    """What all simulations of one kernel share."""

    def __init__(self, program: Program, kernel: str, line_of: LineOf, joins: bool) -> None:
        self.program, self.function = program, program.module.functions[kernel]
        self.text = "".join(each.body for each in program.module.with_callees(self.function))
        self.sites, self.slots = sites_of(program, kernel, line_of, joins), slots_of(program.routine(kernel))


class Runner:
    """Runs one kernel under one setup."""

    def __init__(self, code: KernelCode, setup: Setup, most_work: int, check: Callable[[], None]) -> None:
        self.program, self.function, self.code = code.program, code.function, code.text
        self.sites, self.slots, self.setup = code.sites, code.slots, setup
        self.guessed = [s for s in self.slots if not s.is_pointer and given(s, setup.arguments) is None]
        self._most_work, self._check = most_work, check
        self.effort = Effort()

    def trials(self, block: Dim3) -> list[Trial]:
        """One for each guess of the parameters."""
        return [self.trial(block, number) for number in range(len(SIZES) if self.guessed else 1)]

    def trial(self, block: Dim3, number: int, with_data: bool = False) -> Trial:
        values = {slot: self._value(slot, number) for slot in self.slots}
        by_place = {(slot.parameter, slot.offset, slot.width): value for slot, value in values.items()}
        trial, grid = Trial(values), whole_grid(self.setup.grid, self.code)

        def loaded(address: int, width: int) -> int:
            trial.reads_data = True
            return LOADED[number](address, width)

        blocks = blocks_to_run(self.setup.grid, self.code)
        if self.guessed:  # a guessed size may leave no work for any but the first blocks
            x, y, z = (min(length - 1, int(number < len(SIZES) - 1)) for length in grid)
            blocks = {(x, y, z): 1}
        elif with_data:
            blocks = {max(blocks, key=blocks.__getitem__): 1}
        for index, share in blocks.items():
            tally = Tally(self.sites)
            scenario = Scenario(
                block,
                grid,
                index,
                self.setup.dynamic_shared_bytes,
                lambda *place: by_place.get(place),
                self._most_work,
                loaded if with_data else None,
                loop_samples=4,
            )
            trial.is_finished &= simulate(
                self.program, self.function.name, scenario, tally, self._check, self.effort
            )
            trial.overruns |= any(map(self._is_beyond_an_array, tally.highest_shared))
            for row, total in tally.totals().items():
                trial.totals.setdefault(row, Total()).add(total, share)
        return trial

    def array_at(self, address: int) -> str | None:
        """The static shared array that begins last before an address."""
        bases = ((self.program.variables[name], name) for name in self.program.static_shared)
        return max((each for each in bases if each[0] <= address), default=(0, None))[1]

    def _is_beyond_an_array(self, address: int) -> bool:
        name = self.array_at(address)
        return bool(name and address - self.program.variables[name] >= self.program.static_shared[name].size)

    def _value(self, slot: Slot, number: int) -> int:
        known = given(slot, self.setup.arguments)
        return stand_in(slot, self.slots, number) if known is None else known
