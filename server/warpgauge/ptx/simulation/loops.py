"""The loops whose turns can be skipped, since the registers that they carry change by fixed steps."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from warpgauge.base.graphs import latches_by_header, loop_body, predecessors_of, reachable, reverse_postorder
from warpgauge.ptx.simulation.flow import END, BasicBlock
from warpgauge.ptx.simulation.steps import Kind, Step

_STEPPING = ("add", "sub", "mad", "mov", "cvt", "cvta", "mul", "shl")
_LOGIC = ("and.pred", "or.pred", "not.pred", "mov.pred", "xor.pred")


@dataclass(frozen=True, eq=False)
class Loop:
    blocks: frozenset[int]
    carried: Mapping[str, int]  # the registers that a turn takes from the one before, with their bits
    # Carried or tested registers without a fixed step. Turns are skipped only if these are unknown.
    unsteady: frozenset[str]
    tests: tuple[Step, ...]  # the comparisons that can end the loop
    events: tuple[Step, ...]  # its accesses and syncs


def loops_of(blocks: Sequence[BasicBlock], register_bits: Mapping[str, int]) -> dict[int, Loop]:
    edges = {index: block.successors for index, block in enumerate(blocks)}
    edges[END] = []
    successors = edges.__getitem__
    predecessors = predecessors_of(range(len(blocks)), successors)
    loops = {}
    for header, latches in latches_by_header(reverse_postorder(0, successors), predecessors).items():
        inside = loop_body(header, latches, predecessors)
        has_one_entry = header == 0 or 0 not in inside
        if has_one_entry and (loop := _loop(blocks, header, inside, register_bits)):
            loops[header] = loop
    return loops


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
    tested = (each for test in tests for each in test.inputs if isinstance(each, str))
    unsteady = _unsteady(blocks, header, inside, writers, carried).intersection((*carried, *tested))
    bits = {name: register_bits.get(name.rstrip("0123456789"), 64) for name in carried}
    events = (step for index in sorted(inside) for step in blocks[index].steps if step.kind != Kind.COMPUTE)
    return Loop(inside, bits, frozenset(unsteady), tuple(tests), tuple(events))


def _unsteady(
    blocks: Sequence[BasicBlock],
    header: int,
    inside: frozenset[int],
    writers: Mapping[str, Sequence[Step]],
    carried: Sequence[str],
) -> set[str]:
    """A ring's index takes fixed steps for a while too, so the code must show that they stay fixed."""
    feeds: dict[str, list[str]] = {}
    for name, steps in writers.items():
        for each in (each for step in steps if step.kind == Kind.COMPUTE for each in step.inputs):
            feeds.setdefault(str(each), []).append(name)
    moving = reachable(carried, lambda name: feeds.get(name, ()))
    irregular = set[str]()
    for index in inside:
        steps = [step for step in blocks[index].steps if moving.intersection(step.results)]
        is_optional = bool(steps) and _can_be_passed_by(blocks, header, inside, index)
        for step in steps:
            if is_optional or step.guard or step.operation.opcode.partition(".")[0] not in _STEPPING:
                irregular.update(step.results)
    irregular.update(name for name in moving if len(writers[name]) > 1)
    return reachable(irregular, lambda name: feeds.get(name, ()))


def _can_be_passed_by(blocks: Sequence[BasicBlock], header: int, inside: frozenset[int], index: int) -> bool:
    turn = reachable([header], lambda each: inside.intersection(blocks[each].successors), [index])
    return any(header in blocks[each].successors for each in turn)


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
