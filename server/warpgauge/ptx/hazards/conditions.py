"""The accesses and syncs that lie under a condition which the launch leaves open."""

from __future__ import annotations

from collections.abc import Callable, Set
from functools import cached_property

from warpgauge.ptx.hazards.code import KernelCode
from warpgauge.ptx.hazards.origins import Origins
from warpgauge.ptx.simulation.flow import END, BasicBlock
from warpgauge.ptx.simulation.observer import Access, FunctionCall
from warpgauge.ptx.simulation.steps import Kind, Step


class Conditions:
    def __init__(self, code: KernelCode, numbers: Set[str], pointers: Set[str]) -> None:
        """With the names of the parameters that are not known."""
        self._code, self._numbers, self._pointers = code, numbers, pointers

    def _under(self, is_chosen: Callable[[Origins, BasicBlock, str], bool]) -> set[Step]:
        return {
            step
            for routine in self._code.routines
            for block in routine.blocks
            if block.last
            and block.last.guard
            and is_chosen(self._code.origins(routine), block, block.last.guard)
            for step in routine.effects_after(block).events
        }

    def _tests(self, origins: Origins, guard: str) -> list[tuple[str, set[str]]]:
        """Each comparison behind a guard, with the names behind that."""
        tests = (each for each in origins.steps_behind(guard) if each.operation.opcode.startswith("setp"))
        return [(each.operation.opcode.split(".")[1], origins.names_behind(*each.inputs)) for each in tests]

    @cached_property
    def _optional(self) -> set[Step]:
        def is_a_switch(origins: Origins, _: BasicBlock, guard: str) -> bool:
            return any(
                names & self._pointers or (kind in ("eq", "ne") and names & self._numbers)
                for kind, names in self._tests(origins, guard)
            )

        return self._under(is_a_switch) if self._numbers or self._pointers else set()

    def is_optional(self, access: Access) -> bool:
        """A flag or a null pointer may switch it off, and the launch then gives it no room."""
        return _is_among(access.step, access.frame, self._optional)

    @cached_property
    def _counted(self) -> set[Step]:
        def counts_threads(origins: Origins, _: BasicBlock, guard: str) -> bool:
            return any(
                names & self._numbers and "%tid.x" in names and "%ctaid.x" not in names
                for _, names in self._tests(origins, guard)
            )

        return self._under(counts_threads) if self._numbers else set()

    def is_counted(self, access: Access) -> bool:
        """As under `threadIdx.x < n`, where n may always be small."""
        return _is_among(access.step, access.frame, self._counted)

    def doubtful_syncs(self) -> int:
        """How many lines have a barrier or an exchange that data may keep some threads from."""

        def may_part(origins: Origins, block: BasicBlock, guard: str) -> bool:
            routine = origins.routine
            if guard not in routine.divergent or not any(map(_waits, routine.effects_after(block).events)):
                return False
            if any(each == END or routine.blocks[each].only_returns for each in block.successors):
                return False
            is_data = any(
                each.kind == Kind.MEMORY or not each.compute for each in origins.steps_behind(guard)
            )
            return is_data or bool(origins.names_behind(guard) & self._numbers)

        if not any(_waits(step) for r in self._code.routines for block in r.blocks for step in block.steps):
            return 0
        return len({self._code.line_of(step) for step in self._under(may_part) if _waits(step)})


def _waits(step: Step) -> bool:
    return step.kind == Kind.SYNC and bool(step.inputs) and not step.operation.opcode.startswith("cp.")


def _is_among(step: Step, frame: FunctionCall | None, steps: Set[Step]) -> bool:
    return step in steps or bool(frame and frame.call and _is_among(frame.call, frame.caller, steps))
