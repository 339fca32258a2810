"""A function's basic blocks, and where the lanes that a branch parts meet again."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import pairwise

from warpgauge.base.graphs import immediate_dominators, predecessors_of, reachable
from warpgauge.ptx.instructions import LABEL, Labels, Operation, label_in_scope
from warpgauge.ptx.simulation.steps import Kind, Step, decoded

END = -1  # stands for the block after the function's last
_STRAIGHT = (Kind.COMPUTE, Kind.MEMORY, Kind.SYNC, Kind.CALL)


class Unreadable(Exception):
    """The PTX branches to a label that it does not have."""


@dataclass(eq=False)
class BasicBlock:
    steps: list[Step] = field(default_factory=list)
    operations: list[Operation] = field(default_factory=list)  # all but `last`, needed or not
    last: Step | None = None  # the branch, return, exit or trap that ends it
    targets: tuple[int, ...] = ()  # where `last` leads
    following: int | None = None  # where it leads otherwise
    meeting: int = END  # its nearest post-dominator. A path that traps does not count.

    @property
    def successors(self) -> list[int]:
        return [*self.targets, *(() if self.following is None else (self.following,))]

    @property
    def all_steps(self) -> list[Step]:
        return [*self.steps, self.last] if self.last else self.steps

    @property
    def only_returns(self) -> bool:
        return not self.steps and self.following is None and self.targets == (END,)

    @cached_property
    def reads(self) -> set[int | str]:
        """What it may read before it has written it."""
        read, written = set[int | str](), set[str]()
        for step in self.all_steps:
            read.update(each for each in (step.guard, *step.inputs) if each not in written)
            (read if step.guard else written).update(step.results)
        return read


def basic_blocks(code: Iterable[Operation], register_bits: Mapping[str, int]) -> list[BasicBlock]:
    code = list(code)
    tables = {
        label.operands: table.arguments for label, table in pairwise(code) if table.opcode == ".branchtargets"
    }
    wanted = {each.operands for each in code if each.opcode.startswith("bra")}.union(*tables.values())
    blocks, labels = [BasicBlock()], Labels()
    for operation in code:
        if operation.opcode == LABEL and operation.operands in wanted:
            blocks += [BasicBlock()] if blocks[-1].steps else []
            labels[operation.scope, operation.operands] = len(blocks) - 1
        for step in decoded(operation, register_bits) if operation.opcode[0].isalpha() else ():
            if step.kind in _STRAIGHT:
                blocks[-1].steps.append(step)
                if not blocks[-1].operations or blocks[-1].operations[-1] is not operation:
                    blocks[-1].operations.append(operation)
            else:
                blocks[-1].last = step
                blocks.append(BasicBlock())

    def target(name: str, scope: tuple[int, ...]) -> int:
        index = label_in_scope(labels, name, scope)
        if index is None:
            raise Unreadable(name)
        return index

    for index, block in enumerate(blocks):
        if not block.last or block.last.guard:
            block.following = index + 1 if index + 1 < len(blocks) else END
        if block.last and block.last.kind == Kind.BRANCH:
            name = "".join(block.last.operation.arguments[-1:])
            block.targets = tuple(
                target(each, block.last.operation.scope) for each in tables.get(name, [name])
            )
        elif block.last and block.last.kind != Kind.TRAP:
            block.targets = (END,)
    _find_meetings(blocks)
    return blocks


def _find_meetings(blocks: Sequence[BasicBlock]) -> None:
    successors = [block.successors for block in blocks].__getitem__
    meetings = immediate_dominators(END, predecessors_of(range(len(blocks)), successors), successors)
    for index, block in enumerate(blocks):
        block.meeting = meetings.get(index, END)


def until_meeting(blocks: Sequence[BasicBlock], start: BasicBlock) -> list[BasicBlock]:
    """The blocks that may run after `start`, before its paths meet."""
    between = reachable(start.successors, lambda index: blocks[index].successors, (END, start.meeting))
    return [blocks[index] for index in between]
