"""ptxas joins neighbouring shared accesses of a basic block into 64- and 128-bit ones."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from warpgauge.ptx.accesses.alignment import WIDEST, Residues
from warpgauge.ptx.simulation.addresses import Space
from warpgauge.ptx.simulation.flow import BasicBlock
from warpgauge.ptx.simulation.program import Routine
from warpgauge.ptx.simulation.steps import Kind, Operand, Step
from warpgauge.ptx.simulation.values import signed

_Sum = tuple[Operand, int]  # a register and a constant
_Neighbours = dict[int, Step]  # by their offset from one register


@dataclass(frozen=True)
class Joined:
    steps: tuple[Step, ...]  # by address
    width: int


def joined_accesses(routine: Routine, offsets: Mapping[str, int]) -> Iterator[Joined]:
    steps = [step for block in routine.blocks for step in block.steps]
    if sum(map(_may_join, steps)) < 2:
        return
    residues, writers = Residues(routine, offsets), Counter(name for s in steps for name in s.results)
    lasting: dict[Operand, _Sum] = {}  # registers that are the same sum wherever they are read
    for step in steps:
        if (found := _as_sum(step, lasting)) and writers[step.results[0]] == 1 >= writers[str(found[0])]:
            lasting[step.results[0]] = found
    for block in routine.blocks:
        for neighbours in _neighbours(block, lasting):
            for width in (WIDEST, WIDEST // 2):
                yield from _take(neighbours, width, residues)


def _may_join(step: Step) -> bool:
    name, *modifiers = step.operation.opcode.split(".")
    is_plain = name in ("ld", "st") and {"volatile", "relaxed", "acquire", "release"}.isdisjoint(modifiers)
    return step.kind == Kind.MEMORY and step.space == Space.SHARED and is_plain and step.width in (4, 8)


def _as_sum(step: Step, sums: Mapping[Operand, _Sum]) -> _Sum | None:
    name = step.operation.opcode.partition(".")[0]
    if not step.compute or step.guard or name not in ("mov", "add"):
        return None
    base, constant = (*step.inputs, 0)[:2]
    if not isinstance(constant, int):
        return None
    base, offset = sums.get(base, (base, 0))
    return base, offset + signed(constant % 2**32, 32)


def _neighbours(block: BasicBlock, lasting: Mapping[Operand, _Sum]) -> Iterator[_Neighbours]:
    """Loads, or stores, from one register with nothing between them that they could not be moved across."""
    sums = dict(lasting) if any(map(_may_join, block.steps)) else {}
    open_ones: dict[tuple[Operand, bool, str], _Neighbours] = {}
    for step in block.steps:
        is_shared = step.kind == Kind.MEMORY and step.space in (Space.SHARED, Space.GENERIC)
        base, offset = sums.get(step.inputs[0], (step.inputs[0], 0)) if is_shared else ("", 0)
        for key in list(open_ones):
            may_overlap = is_shared and (step.writes or key[1]) and key[0] != base
            if may_overlap or step.is_barrier or step.kind == Kind.CALL or key[0] in step.results:
                yield open_ones.pop(key)
        if _may_join(step):
            key = base, step.writes, step.guard
            if offset + step.offset in open_ones.get(key, ()):
                yield open_ones.pop(key)
            open_ones.setdefault(key, {})[offset + step.offset] = step
        found = _as_sum(step, sums)
        for name in step.results:
            if name not in lasting:
                sums = {register: each for register, each in sums.items() if name not in (register, each[0])}
                sums |= {name: found} if found and found[0] != name else {}
    yield from open_ones.values()


def _take(neighbours: _Neighbours, width: int, residues: Residues) -> Iterator[Joined]:
    for start, first in sorted(neighbours.items()):
        if start not in neighbours or not residues.is_aligned(first.inputs[0], first.offset, width):
            continue
        inside = [at for at in range(start, start + width, 4) if at in neighbours]
        covered = sum(neighbours[at].width or 0 for at in inside)
        # A load may fetch one word too many.
        if len(inside) > 1 and (covered == width or (covered == 12 and not first.writes)):
            yield Joined(tuple(neighbours.pop(at) for at in inside), width)
