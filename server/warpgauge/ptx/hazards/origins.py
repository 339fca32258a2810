"""Where the values of one function's registers come from."""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import cache

from warpgauge.base.graphs import reachable
from warpgauge.occupancy.architectures import WARP_SIZE
from warpgauge.ptx.instructions import REGISTER
from warpgauge.ptx.simulation.addresses import Space
from warpgauge.ptx.simulation.inputs import addends
from warpgauge.ptx.simulation.observer import FunctionCall
from warpgauge.ptx.simulation.program import Routine
from warpgauge.ptx.simulation.steps import Kind, Operand, Step
from warpgauge.ptx.simulation.values import Value

_DEEPEST_EXPRESSION = 8
_OF_A_THREAD = ("%tid", "%laneid", "%warpid", "%lanemask")
_ELECTIONS = ("vote", "match", "elect", "activemask", "redux", "shfl")
_PRODUCT = re.compile(r"(?:mul\.lo|mad\.lo|shl)\.[sub]32")


class Origins:
    """It stops at what the simulation does not compute, such as a load."""

    def __init__(self, routine: Routine) -> None:
        self.routine, self._writers = routine, dict[Operand, list[Step]]()
        for step in (step for block in routine.blocks for step in block.steps):
            for name in step.results:
                self._writers.setdefault(name, []).append(step)
        self.names_behind, self.picks_lanes = cache(self._names_behind), cache(self._picks_lanes)
        self.bases_of, self.constant_in = cache(self._bases_of), cache(self._constant_in)

    def _inputs(self, name: Operand) -> Iterator[Operand]:
        for step in self._writers.get(name, ()):
            yield from (*step.inputs, step.guard) if step.kind == Kind.COMPUTE else ()

    def _names_behind(self, *names: Operand) -> set[str]:
        return {each for each in reachable(names, self._inputs) if isinstance(each, str)}

    def steps_behind(self, *names: Operand) -> list[Step]:
        return [step for name in self.names_behind(*names) for step in self._writers.get(name, ())]

    def follows_the_thread(self, *names: Operand) -> bool:
        return any(each.startswith(_OF_A_THREAD) for each in self.names_behind(*names))

    def numbers_a_warp(self, step: Step) -> bool:
        """Whether it divides the threads' index or count by 32. Times 4, that is `index >> 3 & ~3`."""
        name, (value, by) = step.operation.opcode.partition(".")[0], (*step.inputs, None, None)[:2]
        writer = next(iter(self._writers.get(value or "", ())), None)
        if writer and name == "and" and isinstance(by, int) and by % 4 == 0 and writer.inputs[1:] == (3,):
            name, by, writer = "shr", 5, next(iter(self._writers.get(writer.inputs[0], ())), None)
        divides = (name, by) in (("shr", 5), ("div", WARP_SIZE), ("div", "WARP_SZ"))
        return divides and bool(writer and writer.inputs in (("%tid.x",), ("%ntid.x",)))

    def is_only_stored(self, register: str) -> bool:
        readers = (each for each in self.routine.code if register in REGISTER.findall(each.inputs))
        return all(each.opcode.startswith("st.") for each in readers)

    def without_data(self, name: Operand, frame: FunctionCall, depth: int = 0) -> Value:
        """What a register would hold if all that it loads from global memory were 0."""
        value, writers = frame.read(name), self._writers.get(name, ())
        if value is not None or len(writers) != 1 or depth > _DEEPEST_EXPRESSION:
            return value
        if writers[0].kind == Kind.MEMORY or not writers[0].compute:
            return 0 if writers[0].space == Space.GLOBAL else None
        return writers[0].compute([self.without_data(each, frame, depth + 1) for each in writers[0].inputs])

    def is_passed_in(self, name: Operand) -> bool:
        return any(each.partition("+")[0] in self.routine.parameters for each in self.names_behind(name))

    def _bases_of(self, address: Operand) -> set[Operand]:
        """All that an address is built on by adding offsets."""

        def added(name: Operand) -> Iterator[Operand]:
            for step in self._writers.get(name, ()):
                is_converted = step.operation.opcode.startswith("cvt.")
                yield from (
                    (step.inputs if is_converted else addends(step)) if step.kind == Kind.COMPUTE else ()
                )

        return reachable([address], added)

    def _picks_lanes(self, guard: str) -> bool:
        """Whether a condition compares the thread's index with data, and so may hold for one thread only."""
        behind = self.steps_behind(guard)
        if any(step.operation.opcode.startswith(_ELECTIONS) for step in behind):
            return True
        return any(
            self.follows_the_thread(*test.inputs)
            and any(step.kind == Kind.MEMORY or not step.compute for step in self.steps_behind(*test.inputs))
            for test in behind
            if test.operation.opcode.startswith("setp")
        )

    def _constant_in(self, operand: str) -> int | None:
        """The bits of a literal, or of a register that only ever holds one."""
        if operand.startswith("%"):
            writers = [each for each in self.routine.code if operand in each.results]
            is_moved = len(writers) == 1 and writers[0].opcode.startswith("mov.")
            return self.constant_in(writers[0].inputs) if is_moved else None
        if re.fullmatch(r"0[fFdD][\da-fA-F]+", operand):
            return int(operand[2:], 16)
        return int(operand) % 2**32 if re.fullmatch(r"-?\d+", operand) else None

    def products_behind(self, address: Operand) -> list[Step]:
        return [each for each in self.steps_behind(address) if _PRODUCT.fullmatch(each.operation.opcode)]
