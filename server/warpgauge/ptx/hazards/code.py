"""What a kernel's text tells, whatever the launch: its lines and its arrays."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property

from warpgauge.model.hazards import Places, Storage
from warpgauge.ptx.hazards.origins import Origins
from warpgauge.ptx.simulation.addresses import DYNAMIC_SHARED, Space
from warpgauge.ptx.simulation.inputs import Slot, slots_of
from warpgauge.ptx.simulation.observer import Fork, FunctionCall
from warpgauge.ptx.simulation.program import Program, Routine
from warpgauge.ptx.simulation.steps import Kind, Step


@dataclass(frozen=True, eq=False)
class Array:
    storage: Storage
    name: str | None
    base: int
    size: int | None


class KernelCode:
    """What all simulations of one kernel share."""

    def __init__(
        self,
        program: Program,
        kernel: str,
        pointers: Sequence[bool | None],
        own_places: Callable[[Places], Places],
    ) -> None:
        module = program.module
        self.program, self.function, self._own_places = program, module.functions[kernel], own_places
        functions = module.with_callees(self.function)
        self.text = "".join(each.body for each in functions)
        self.routines = [program.routine(each.name) for each in functions]
        self.slots = [_as_declared(each, pointers) for each in slots_of(self.routines[0])]
        self.origins = cache(Origins)
        self.static_arrays = {
            program.variables[symbol]: Array(
                Storage.STATIC_SHARED, each.name, program.variables[symbol], each.size
            )
            for symbol, each in program.static_shared.items()
        }
        self._line_numbers: dict[Places, int] = {}
        self.line_of = cache(self._line_of)

    def _steps(self, kind: Kind) -> Iterator[tuple[Routine, Step]]:
        for routine in self.routines:
            for block in routine.blocks:
                yield from ((routine, step) for step in block.all_steps if step.kind == kind)

    def places_of(self, step: Step, frame: FunctionCall | None = None) -> Places:
        places = self._own_places(step.operation.places or self._places_before.get(id(step.operation), ()))
        return places + self.places_of(frame.call, frame.caller) if frame and frame.call else places

    def is_in_a_library(self, step: Step) -> bool:
        places = step.operation.places
        return self._own_places(places)[:1] != places[:1]

    def _line_of(self, step: Step) -> int:
        """A number for the step's places, which is quicker to hash."""
        return self._line_numbers.setdefault(self.places_of(step), len(self._line_numbers))

    @cached_property
    def _places_before(self) -> dict[int, Places]:
        """What the compiler made up counts on the line before it."""
        before: dict[int, Places] = {}
        for routine in self.routines:
            places: Places = ()
            for operation in routine.code:
                places = before[id(operation)] = operation.places or places
        return before

    @cached_property
    def dynamic_name(self) -> str | None:
        """None if its dynamic shared memory has several names."""
        names = {name for symbol, name in self.program.dynamic_shared.items() if symbol in self.text}
        return names.pop() if len(names) == 1 else None

    def shared_base(self, routine: Routine, step: Step) -> int | None:
        """That of the one shared array on which an access's address is built."""
        origins = self.origins(routine)
        bases = {self.program.variables.get(str(each)) for each in origins.bases_of(step.inputs[0])}
        shared = bases & {DYNAMIC_SHARED, *self.static_arrays}
        return shared.pop() if len(shared) == 1 else None

    def picks_lanes(self, forks: Iterable[Fork]) -> bool:
        return any(self.origins(each.routine).picks_lanes(each.guard) for each in forks)

    @cached_property
    def has_barrier(self) -> bool:
        return any(is_block_barrier(step) for _, step in self._steps(Kind.SYNC))

    @cached_property
    def expects_warps(self) -> bool:
        """Whether it was written for more than one: it has a barrier, or works out the number of its warp."""
        steps = self._steps(Kind.COMPUTE)
        return self.has_barrier or any(self.origins(routine).numbers_a_warp(step) for routine, step in steps)

    @cached_property
    def shared_lines(self) -> set[int]:
        return {self.line_of(step) for _, step in self._steps(Kind.MEMORY) if step.space == Space.SHARED}

    @cached_property
    def uses_shared(self) -> bool:
        return bool(self.static_arrays or self.program.dynamic_shared)

    @cached_property
    def may_misalign(self) -> bool:
        """Whether it has a global access that a row of the wrong length could misalign."""
        return any(
            step.space != Space.SHARED and (step.width or 0) > 1 for _, step in self._steps(Kind.MEMORY)
        )

    @cached_property
    def blocks_differ(self) -> bool:
        """Whether the block's index can change more than its global addresses."""
        deciding = [step.guard for _, step in self._steps(Kind.BRANCH)]
        deciding += (
            str(step.inputs[0]) for _, step in self._steps(Kind.MEMORY) if step.space != Space.GLOBAL
        )
        behind = self.origins(self.routines[0]).names_behind(*deciding)
        return len(self.routines) > 1 or any(each.startswith("%ctaid") for each in behind)


def _as_declared(slot: Slot, pointers: Sequence[bool | None]) -> Slot:
    """In PTX a pointer looks like any 64-bit number that is added to an address."""
    declared = pointers[slot.parameter] if slot.parameter < len(pointers) and slot.width == 8 else None
    return slot if declared is None else replace(slot, is_pointer=declared)


def is_block_barrier(step: Step) -> bool:
    opcode = step.operation.opcode
    return step.kind == Kind.SYNC and opcode.startswith("bar") and not opcode.startswith("bar.warp")
