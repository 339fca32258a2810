"""The parts of a kernel's parameters that feed an address or a branch, and what stands in for them."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

from warpgauge.base.graphs import reachable
from warpgauge.ptx.simulation.addresses import global_base
from warpgauge.ptx.simulation.program import Routine
from warpgauge.ptx.simulation.steps import Kind, Operand, Step

# Multiples of 32, as sizes mostly are. Neighbours differ widely, or a quotient of two would always be 1.
# The last are all small, since a product of large ones overflows.
SIZES = (
    (2048, 64, 1536, 96, 1024, 128, 1280, 160),
    (96, 3072, 160, 2048, 64, 1536, 128, 1024),
    (160, 128, 224, 64, 96, 192, 288, 32),
)
# For an integer in memory, by its index. They are unlike, so that they agree only where it does not matter.
LOADED: tuple[Callable[[int, int], int], ...] = (
    lambda address, width: 1,
    lambda address, width: (37 + address // width % 61 * 3) % 256**width,
    lambda address, width: (128 + address // width % 7 * 128) % 256**width,
)


@dataclass(frozen=True)
class Slot:
    parameter: int
    offset: int
    width: int
    is_pointer: bool
    feeds: frozenset[int]  # the ids of the operations whose address is computed from it


def slots_of(routine: Routine) -> list[Slot]:
    steps = [step for block in routine.blocks for step in block.steps]
    accesses = [step for step in steps if step.kind == Kind.MEMORY]
    forwards, backwards = dict[Operand, set[Operand]](), dict[Operand, set[Operand]]()
    for step in (step for step in steps if step.kind == Kind.COMPUTE):
        for each in step.inputs:
            forwards.setdefault(each, set()).update(step.results)
        for name in step.results:
            backwards.setdefault(name, set()).update(addends(step))
    bases, slots = _reached((step.inputs[0] for step in accesses), backwards), []
    for name in routine.names:
        parameter, _, rest = name.partition("+")
        if parameter in routine.parameters:
            (offset, width), fed = map(int, rest.split(":")), _reached([name], forwards)
            feeds = frozenset(id(step.operation) for step in accesses if step.inputs[0] in fed)
            is_pointer = width == 8 and name in bases
            slots.append(Slot(routine.parameters.index(parameter), offset, width, is_pointer, feeds))
    return sorted(slots, key=lambda each: (each.parameter, each.offset, each.width))


def addends(step: Step) -> Sequence[Operand]:
    name = step.operation.opcode.partition(".")[0]
    if name in ("ld", "mov", "cvta", "add", "selp"):
        return step.inputs[:2]
    return step.inputs[:1] if name == "sub" else step.inputs[2:] if name == "mad" else ()


def _reached(start: Iterable[Operand], edges: dict[Operand, set[Operand]]) -> set[Operand]:
    return reachable(start, lambda operand: edges.get(operand, ()))


def given(slot: Slot, arguments: Sequence[int | None]) -> int | None:
    return arguments[slot.parameter] if slot.parameter < len(arguments) and not slot.offset else None


def stand_in(slot: Slot, slots: Sequence[Slot], trial: int) -> int:
    """Pointers are aligned and not null. A byte is taken for a flag."""
    if slot.is_pointer:
        return global_base(slots.index(slot))
    if slot.width == 1:
        return int(trial != 1)
    sizes = [each for each in slots if not each.is_pointer and each.width > 1]
    return SIZES[trial][sizes.index(slot) % len(SIZES[trial])]
