"""The loops of a function whose turns can be skipped: all that they carry moves by a step."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from warpgauge.ptx.simulation.flow import END, BasicBlock
from warpgauge.ptx.simulation.steps import Kind, Step

_STEPPING = ("add", "sub", "mad", "mov", "cvt")
_LOGIC = ("and.pred", "or.pred", "not.pred", "mov.pred", "xor.pred")


@dataclass(frozen=True, eq=False)
class Loop:
    blocks: frozenset[int]
    carried: Mapping[str, int]  # the registers that a turn takes from the one before, with their bits
    unsteady: frozenset[str]  # those of them that do not simply step; they must be unknown
    tests: tuple[Step, ...]  # the comparisons that can end it


def loops_of(blocks: Sequence[BasicBlock], register_bits: Mapping[str, int]) -> dict[int, Loop]:
    before: dict[int, list[int]] = {}
    for index, block in enumerate(blocks):
        for successor in block.successors:
            before.setdefault(successor, []).append(index)
    loops = {}
    for header, latches in _back_edges(blocks).items():
        inside, waiting = {header}, latches
        while waiting:
            if (index := waiting.pop()) not in inside:
                inside.add(index)
                waiting += before.get(index, ())
        has_one_entry = header == 0 or 0 not in inside
        if has_one_entry and (loop := _loop(blocks, header, frozenset(inside), register_bits)):
            loops[header] = loop
    return loops


def _back_edges(blocks: Sequence[BasicBlock]) -> dict[int, list[int]]:
    """The blocks that lead back to each block that a depth-first walk is still inside."""
    edges: dict[int, list[int]] = {}
    seen, path = {0, END}, {0: iter(blocks[0].successors)}
    while path:
        index = next(reversed(path))
        if (successor := next(path[index], None)) is None:
            del path[index]
        elif successor in path:
            edges.setdefault(successor, []).append(index)
        elif successor not in seen:
            seen.add(successor)
            path[successor] = iter(blocks[successor].successors)
    return edges


def _loop(
    blocks: Sequence[BasicBlock], header: int, inside: frozenset[int], register_bits: Mapping[str, int]
) -> Loop | None:
    writers: dict[str, list[Step]] = {}
    for step in (step for index in sorted(inside) for step in blocks[index].steps):
        if step.kind == Kind.CALL:
            return None
        for name in step.results:
            writers.setdefault(name, []).append(step)
    lasts = (blocks[i].last for i in sorted(inside) if not inside.issuperset(blocks[i].successors))
    tests, waiting = list[Step](), [each.guard for each in lasts if each]
    seen = set(waiting)
    while waiting:
        for step in writers.get(waiting.pop(), ()):
            if step.operation.opcode.startswith(_LOGIC):
                waiting += sorted(new := set(map(str, step.inputs)) - seen)
                seen |= new
            elif step.operation.opcode.startswith("setp") and step.compute:
                tests.append(step)
    carried = sorted(writers.keys() & _read_first(blocks, header, inside))
    unsteady = (
        name
        for name in carried
        if len(writers[name]) > 1 or writers[name][0].operation.opcode.partition(".")[0] not in _STEPPING
    )
    bits = {name: register_bits.get(name.rstrip("0123456789"), 64) for name in carried}
    return Loop(inside, bits, frozenset(unsteady), tuple(tests))


def _read_first(blocks: Sequence[BasicBlock], header: int, inside: frozenset[int]) -> set[int | str]:
    """The registers that a turn may read before it writes them."""
    live = {index: set(blocks[index].reads) for index in inside}
    written = {i: {name for s in blocks[i].steps if not s.guard for name in s.results} for i in inside}
    count = 0
    while count != (count := sum(map(len, live.values()))):
        for index in sorted(inside, reverse=True):
            for successor in inside.intersection(blocks[index].successors) - {header}:
                live[index] |= live[successor] - written[index]
    return live[header]
