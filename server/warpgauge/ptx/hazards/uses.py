"""Follows a wrong value through a second run of its block, to see whether anything comes of it.

Correct kernels read cells that they then drop, as in `lane < warps ? value : 0` and in the idle lanes of a
reduction. A trail holds, for each register, the lanes in which its value is certain to be wrong.
"""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass, field

from warpgauge.ptx.hazards.masks import bytes_at, extent_of, lanes_in, lanes_meeting, mask_of
from warpgauge.ptx.hazards.suspects import Seeds
from warpgauge.ptx.hazards.touches import MATRIX_ACCESSES
from warpgauge.ptx.instructions import Operation
from warpgauge.ptx.simulation.addresses import Space, nearest_base
from warpgauge.ptx.simulation.flow import BasicBlock
from warpgauge.ptx.simulation.interface import Scenario
from warpgauge.ptx.simulation.machine import OutOfWork
from warpgauge.ptx.simulation.observer import Access, Arms, FunctionCall, Observer
from warpgauge.ptx.simulation.program import chooser_of
from warpgauge.ptx.simulation.shuffles import source_lanes
from warpgauge.ptx.simulation.steps import Kind, Step
from warpgauge.ptx.simulation.values import Lanes, content_of, grouped, remembered

_OPERAND_NAME = re.compile(r"(?<![\w.])[%$A-Za-z_][\w$]*")
_MIXING_LANES = ("mma", "wmma", "wgmma", "vote", "match", "redux", "bar", "movmatrix", "stmatrix", "call")
_WORK_OF_AN_OPERATION = 16
_SPAN = 2**19  # the bytes on either side of an array's base that count as its own


class Settled(Exception):
    """No trail needs the rest of the run."""


@dataclass(frozen=True)
class _Operands:
    results: list[str]
    values: list[str]  # those that it computes with or stores
    addresses: list[str]


@dataclass(frozen=True)
class _Event:
    number: int
    step: Step
    access: Access | None


@dataclass
class Trail:
    seeds: Seeds
    needs_proof: bool
    is_used: bool = False  # it is certain to reach global memory, or to choose an address
    is_lost: bool = False  # some of it went where it cannot be followed
    registers: dict[tuple[int, str], int] = field(default_factory=dict)  # by the depth of the call too
    cells: dict[int, int] = field(default_factory=dict)  # by the base of a shared array
    steered: dict[int, int] = field(default_factory=dict)  # lanes whose branch it decides, by the arms around

    @property
    def is_settled(self) -> bool:
        return self.is_used or (self.is_lost and not self.needs_proof)


class Follower(Observer):
    """The run must be the same as the one that numbered the seeds' events."""

    def __init__(self, first: Observer, trails: Sequence[Trail], scenario: Scenario) -> None:
        self._first, self._trails, self._threads = first, trails, scenario.threads
        self._work_left = 2 * scenario.most_work
        self._number = 0
        self._events: dict[int, dict[int, list[_Event]]] = {}  # by depth, then by the id of their operation
        self._operands: dict[int, _Operands] = {}

    def _note(self, step: Step, frame: FunctionCall, access: Access | None) -> None:
        self._number += 1
        events = self._events.setdefault(frame.depth, {}).setdefault(id(step.operation), [])
        events.append(_Event(self._number, step, access))

    def access(self, access: Access) -> None:
        self._note(access.step, access.frame, access)

    local_access = access

    def sync(self, step: Step, frame: FunctionCall, lanes: Lanes, is_certain: bool) -> None:
        self._note(step, frame, None)

    def end(self, lanes: Lanes, is_trap: bool) -> None:
        self._first.end(lanes, is_trap)

    def allows_skipping(self, steps: Sequence[Step], lanes: Lanes, turns: int) -> bool:
        return self._first.allows_skipping(steps, lanes, turns)

    def passed_over(self, steps: Sequence[Step], frame: FunctionCall, lanes: Lanes) -> None:
        if any(step.kind == Kind.CALL or (step.writes and step.space != Space.GLOBAL) for step in steps):
            for trail in self._trails:
                trail.is_lost |= any(trail.cells.values())
                trail.cells.clear()

    def ran(self, block: BasicBlock, frame: FunctionCall, lanes: Lanes, arms: Arms) -> None:
        events = self._events.pop(frame.depth, {})
        for trail in (each for each in self._trails if not each.is_settled):
            if trail.registers or trail.cells or min(trail.seeds) <= self._number:
                walk = _Walk(trail, frame, mask_of(lanes), len(arms), self._threads)
                for operation in block.operations:
                    walk.through(operation, self._operands_of(operation), events.get(id(operation), ()))
                walk.branch(block.last)
                self._work_left -= _WORK_OF_AN_OPERATION * len(block.operations)
        if self._work_left < 0:
            raise OutOfWork
        if all(trail.is_settled for trail in self._trails):
            raise Settled

    def _operands_of(self, operation: Operation) -> _Operands:
        if id(operation) not in self._operands:
            arguments = operation.arguments
            has_result = bool(arguments) and arguments[0][0] != "["
            rest = arguments[has_result:]
            self._operands[id(operation)] = _Operands(
                _OPERAND_NAME.findall(arguments[0]) if has_result else [],
                _OPERAND_NAME.findall(" ".join(each for each in rest if each[0] != "[")),
                _OPERAND_NAME.findall(" ".join(each for each in rest if each[0] == "[")),
            )
        return self._operands[id(operation)]


class _Walk:
    """One trail through one run of a basic block."""

    def __init__(self, trail: Trail, frame: FunctionCall, lanes: int, arms: int, threads: int) -> None:
        self._trail, self._frame, self._lanes, self._arms, self._threads = trail, frame, lanes, arms, threads

    def _wrong(self, *names: str) -> int:
        lanes, registers, depth = 0, self._trail.registers, self._frame.depth
        for name in names:
            lanes |= registers.get((depth, name), 0)
        return lanes & self._lanes

    def _split(self, predicate: str) -> tuple[int, int]:
        """The lanes in which it holds, and those in which it does not."""
        # Inline assembly uses one name many times in a block, and only the last value is still there.
        value = self._frame.read(predicate) if predicate.startswith("%") else None
        groups = grouped(value, lanes_in(self._lanes))
        return mask_of(groups.get(1, ())), mask_of(groups.get(0, ()))

    def _set(self, name: str, wrong: int, running: int, perhaps: int = 0) -> None:
        key, trail = (self._frame.depth, name), self._trail
        old = trail.registers.pop(key, 0)
        if self._arms:
            running, perhaps = 0, running | perhaps
        trail.is_lost |= bool((old ^ wrong) & perhaps)
        if new := old & ~(running | perhaps) | wrong & running | old & wrong & perhaps:
            trail.registers[key] = new

    def through(self, operation: Operation, operands: _Operands, events: Sequence[_Event]) -> None:
        trail, opcode, results = self._trail, operation.opcode, operands.results
        wrong = self._wrong(*operands.values, operation.guard or "")
        if not (wrong or events or self._wrong(*results, *operands.addresses)):
            return
        running, perhaps = self._lanes, 0
        if operation.guard:
            running, idle = self._split(operation.guard)[:: -1 if operation.is_negated else 1]
            perhaps = self._lanes & ~(running | idle)
        found = dict.fromkeys(results, wrong)
        if accesses := [each.access for each in events if each.access]:
            found = dict.fromkeys(results, 0)
            for access in accesses:
                self._access(access, operands, found)
        elif opcode.startswith("shfl") and events:
            found = {results[0]: self._shuffled(events[0].step, self._wrong(operation.arguments[1]))}
        elif opcode.startswith(_MIXING_LANES) or operands.addresses:
            trail.is_lost |= bool(wrong or self._wrong(*operands.addresses))
            found = dict.fromkeys(results, 0)
        elif opcode.startswith("selp"):
            chooser = chooser_of(operation)
            (first, second), (one, other) = self._split(chooser), map(self._wrong, operation.arguments[1:3])
            trail.is_lost |= bool((one ^ other) & ~(first | second))
            found = {results[0]: one & first | other & second | one & other | self._wrong(chooser)}
        elif opcode.endswith(".pred"):  # the other side of an `and` may decide it
            found = {name: wrong & ~sum(self._split(name)) for name in results}
        for event in events:
            for name, lanes in trail.seeds.get(event.number, {}).items():
                found[name] = found.get(name, 0) | lanes
        for name, lanes in found.items():
            self._set(name, lanes, running, perhaps)

    def _shuffled(self, step: Step, wrong: int) -> int:
        by, limits = (self._frame.read(each) for each in step.inputs[:2])
        if not wrong or by is None or not isinstance(limits, int):
            self._trail.is_lost |= bool(wrong)
            return 0
        sources = remembered(source_lanes, step.operation.opcode, content_of(by), limits, self._threads)
        return sum(
            1 << lane for lane, source in enumerate(sources) if source is not None and wrong >> source & 1
        )

    def _access(self, access: Access, operands: _Operands, found: dict[str, int]) -> None:
        trail, step, lanes = self._trail, access.step, mask_of(access.lanes)
        stored = [self._wrong(name) & lanes for name in _stored(step)]
        misled = self._wrong(*operands.addresses) & lanes
        if misled or (access.space == Space.GLOBAL and any(stored)):
            trail.is_used |= access.is_certain
            trail.is_lost = True
        if access.space == Space.GLOBAL:
            steered = (own for arms, own in trail.steered.items() if arms == self._arms - 1 == 0)
            trail.is_used |= step.writes and any(own & lanes for own in steered)
            return
        extent = extent_of(access.address, access.lanes)
        base = nearest_base(extent.low) if extent else 0
        is_plain = extent and len(extent.lanes) == len(access.lanes) and extent.high - base < _SPAN
        is_matrix = step.operation.opcode.startswith(MATRIX_ACCESSES)
        if access.space == Space.LOCAL:
            trail.is_lost |= any(stored)
        elif not (extent and is_plain and step.width and not is_matrix and extent.low >= base):
            trail.is_lost |= any(stored) or any(trail.cells.values())
            if step.writes:
                trail.cells.clear()
        else:
            self._of_shared(access, base, bytes_at(access.address, extent, step.width, base), stored, found)

    def _of_shared(
        self, access: Access, base: int, covered: int, stored: list[int], found: dict[str, int]
    ) -> None:
        trail, width, cells = self._trail, access.step.width or 1, self._trail.cells.get(base, 0)
        for index, name in enumerate(found if cells & covered else ()):
            size = width // len(found)
            found[name] = lanes_meeting(access.address, access.lanes, base - index * size, size, cells, False)
        if not access.step.writes:
            return
        if not access.is_certain:
            trail.is_lost |= bool(any(stored) or cells & covered)
        if not access.step.operation.opcode.startswith(("atom", "red")):
            cells &= ~covered
        for index, lanes in enumerate(stored if access.is_certain else ()):
            size = width // len(stored)
            if extent := extent_of(access.address, lanes_in(lanes)) if lanes else None:
                cells |= bytes_at(access.address, extent, size, base) << index * size
        trail.cells[base] = cells

    def branch(self, last: Step | None) -> None:
        steered = self._wrong(last.guard, *map(str, last.inputs)) if last else 0
        self._trail.steered[self._arms] = steered
        self._trail.is_lost |= bool(steered)


def _stored(step: Step) -> list[str]:
    is_store = step.writes and not step.operation.opcode.startswith("cp")
    return step.operation.stored if is_store else []
