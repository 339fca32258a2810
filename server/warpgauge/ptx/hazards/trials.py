"""The values with which a kernel is run under one setup, and the runs so far."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from math import prod

from warpgauge.model import Dim3, PartialDim3
from warpgauge.model.hazards import Hazard
from warpgauge.ptx.hazards.code import KernelCode
from warpgauge.ptx.hazards.conditions import Conditions
from warpgauge.ptx.hazards.runs import Run
from warpgauge.ptx.hazards.suspects import Suspect
from warpgauge.ptx.hazards.wraps import Start
from warpgauge.ptx.simulation.addresses import global_base
from warpgauge.ptx.simulation.inputs import Slot, given
from warpgauge.ptx.simulation.interface import Effort, Scenario, Setup
from warpgauge.ptx.simulation.shapes import whole_grid
from warpgauge.ptx.simulation.steps import Step, slot

Guess = tuple[int, ...] | None  # for the parameters that are not known, in turn. None leaves them unknown.
# Large values reach the most code, and the small have the opposite ratios. The first of some is a product.
LARGE: Guess = 1024, 2048, 512, 256, 1536, 768, 1280, 384
SMALL: Guess = 128, 32, 192, 256, 64, 160, 96, 224
FALLING: Guess = 2**20, 512, 256, 128, 64, 32, 32, 32
FEW: Guess = (8,)
ONES: Guess = (1,)
FIRST: Dim3 = 0, 0, 0
_BRIEF = 4  # a run that follows no order has this much less work


class Trials:
    def __init__(
        self, code: KernelCode, setup: Setup, follows_order: bool, most_work: int, check: Callable[[], None]
    ) -> None:
        self.code, self.setup, self._most_work, self._check = code, setup, most_work, check
        self.effort, self._follows_order = Effort(), follows_order
        self.guessed = [s for s in code.slots if not s.is_pointer and given(s, setup.arguments) is None]
        parameters = code.routines[0].parameters
        names = {each: slot(parameters[each.parameter], each.offset, each.width) for each in code.slots}
        open_axes = (f"%nctaid.{axis}" for axis, length in zip("xyz", setup.grid, strict=True) if not length)
        self.unknown = {names[each] for each in self.guessed} | {
            each for each in open_axes if each in code.text
        }
        pointers = {names[s] for s in code.slots if s.is_pointer and given(s, setup.arguments) is None}
        self.conditions = Conditions(code, self.unknown, pointers)
        self._grid = whole_grid(setup.grid, code.text)
        x, y, z = (
            n - 1 if f"%ctaid.{axis}" in code.text else 0 for n, axis in zip(self._grid, "xyz", strict=True)
        )
        self.second: Dim3 = min(x, 1), min(y, 1), min(z, 1)
        is_known = all(length or not index for length, index in zip(setup.grid, (x, y, z), strict=True))
        self.last: Dim3 | None = (x, y, z) if is_known else None
        self._runs: dict[object, Run] = {}

    def guesses(self, shape: Dim3) -> list[Guess]:
        """A parameter often repeats the block's size."""
        return [LARGE, SMALL, (prod(shape),)] if self.guessed else [LARGE]

    def run(self, shape: PartialDim3, index: Dim3, guess: Guess, is_brief: bool = False) -> Run:
        """A brief run finds no races, but a whole one serves for it."""
        whole, brief = ((shape, index, guess, each) for each in (False, True))
        key = brief if is_brief and whole not in self._runs else whole
        if key not in self._runs:
            self._runs[key] = self.new_run(shape, index, guess, is_brief, {})
        return self._runs[key]

    def new_run(
        self, shape: PartialDim3, index: Dim3, guess: Guess, is_brief: bool, expected: Mapping[Step, Start]
    ) -> Run:
        values = {(s.parameter, s.offset, s.width): self._value(s, guess) for s in self.code.slots}
        scenario = Scenario(
            shape,
            self.setup.grid if guess is None else self._grid,
            index,
            self.setup.dynamic_shared_bytes,
            lambda *place: values.get(place),
            self._most_work // _BRIEF if is_brief else self._most_work,
            loop_samples=1,
        )
        return Run(
            self.code,
            self.conditions,
            scenario,
            self._follows_order and not is_brief and None not in shape,
            expected,
            self._check,
            self.effort,
        )

    def _value(self, each: Slot, guess: Guess) -> int | None:
        if (known := given(each, self.setup.arguments)) is not None:
            return known
        if each.is_pointer:
            return global_base(self.code.slots.index(each))
        if guess is None:
            return None
        is_a_flag = each.width == 1
        return int(guess is not SMALL) if is_a_flag else guess[self.guessed.index(each) % len(guess)]

    def is_fed_by_guesses(self, suspect: Suspect) -> bool:
        for access in suspect.accesses:
            origins, address = self.code.origins(access.frame.routine), access.step.inputs[0]
            is_passed_in = self.unknown and access.frame.depth and origins.is_passed_in(address)
            if is_passed_in or self.unknown & origins.names_behind(address):
                return True
        return False

    def hazards(self, run: Run, suspects: Iterable[Suspect], guess: Guess) -> list[Hazard]:
        """Those that matter, with the values of the run."""
        x, y, z = (each or 1 for each in run.scenario.block)
        scalars = [each for each in self.code.slots if not each.is_pointer and not each.offset]
        known = tuple(each.parameter for each in scalars if each not in self.guessed)
        guesses = tuple(
            (s.parameter, self._value(s, guess) or 0) for s in scalars if guess and s in self.guessed
        )
        return [
            replace(
                each.hazard,
                block=(x, y, z),
                block_index=run.scenario.block_index,
                given=known,
                guesses=guesses,
            )
            for each in run.that_matter(suspects)
        ]
