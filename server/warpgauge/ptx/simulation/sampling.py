"""Runs a few turns of a long loop, spread evenly over it, and lets each stand for those that it skips."""

from __future__ import annotations

from dataclasses import dataclass, field

from warpgauge.ptx.simulation.arithmetic import added, bits_of, types_of
from warpgauge.ptx.simulation.loops import Loop
from warpgauge.ptx.simulation.machine import Machine
from warpgauge.ptx.simulation.observer import FunctionCall
from warpgauge.ptx.simulation.steps import Operand
from warpgauge.ptx.simulation.values import (
    Content,
    Lanes,
    Value,
    Varying,
    content_of,
    in_lanes,
    numbers_of,
    remembered,
    signed,
)

_SHORTEST = 10  # turns that are left; a shorter loop is run in full
_WATCHED = 3  # turns that must show the same steps

_Values = dict[Operand, Value]


@dataclass
class _Progress:
    lanes: int
    observed: int = 0  # accesses before the present turn
    turns: list[_Values] = field(default_factory=list)  # what the latest ones began with
    steps: dict[Operand, int] = field(default_factory=dict)
    left: int = 0  # turns that can still be skipped or run before a test may end it
    stride: int = 0
    pause: int = 0  # turns until it is watched again
    failures: int = 0


class LoopSampler:
    def __init__(self, machine: Machine, samples: int) -> None:
        self._machine, self._observer, self._samples = machine, machine.observer, samples
        self._under_way: dict[tuple[int, Loop], _Progress] = {}  # by the depth of its frame too

    def before(self, frame: FunctionCall, index: int, lanes: Lanes) -> None:
        """To be called before each basic block."""
        for depth, loop_under_way in tuple(self._under_way):
            if depth >= frame.depth and index not in loop_under_way.blocks:
                del self._under_way[depth, loop_under_way]
        loop = frame.routine.loops.get(index)
        if not loop or self._machine.local.cells:
            return
        progress = self._under_way.get((frame.depth, loop))
        if not progress or progress.lanes != len(lanes):
            progress = self._under_way[frame.depth, loop] = _Progress(len(lanes))
        elif progress.pause:
            progress.pause -= 1
        elif progress.left <= 0:
            self._watch(frame, loop, progress, lanes)
        if progress.left > 0:
            self._skip(frame, loop, progress, lanes)
        progress.observed = self._machine.observed

    def _watch(self, frame: FunctionCall, loop: Loop, progress: _Progress, lanes: Lanes) -> None:
        names = [*loop.carried, *(each for test in loop.tests for each in test.inputs)]
        progress.turns.append({name: frame.read(name) for name in names})
        if len(progress.turns) < _WATCHED:
            return
        self._machine.spend(len(names) * len(lanes) // 8)
        first, second, third = progress.turns
        steps = _steps(second, third, lanes)
        is_steady = all(third[name] is None for name in loop.unsteady)
        is_steady &= steps is not None and steps == _steps(first, second, lanes)
        left = _turns_left(loop, third, steps, lanes) if steps is not None and is_steady else 0
        progress.turns = []
        if (
            steps is not None
            and left >= _SHORTEST
            and self._observer.allows_skipping(loop.events, lanes, left)
        ):
            # An odd stride meets each alignment of an address that moves by less than a sector.
            progress.steps, progress.left, progress.stride = steps, left - 1, left // self._samples | 1
        else:
            progress.failures += 1
            progress.pause = left or 2**progress.failures

    def _skip(self, frame: FunctionCall, loop: Loop, progress: _Progress, lanes: Lanes) -> None:
        skipped = min(progress.stride - 1, progress.left)
        progress.left -= skipped + 1
        self._observer.repeat(self._machine.observed - progress.observed, skipped + 1)
        if skipped:
            self._observer.passed_over(loop.events, frame, lanes)
        for name, bits in loop.carried.items():
            moved = added(frame.read(name), progress.steps[name] * skipped % 2**bits, bits)
            self._machine.write(frame, name, moved, lanes)


def _steps(before: _Values, after: _Values, lanes: Lanes) -> dict[Operand, int] | None:
    """How far each value has moved, if each has moved alike in all lanes."""
    steps = {}
    for name, old in before.items():
        new = after[name]
        if isinstance(old, Varying) and isinstance(new, Varying) and old.origin is new.origin:
            moves: set[int | None] = {new.shift - old.shift}
        elif old is None and new is None:
            moves = {0}
        else:
            some = lanes if Varying in (type(old), type(new)) else lanes[:1]
            pairs = zip(in_lanes(old, some), in_lanes(new, some), strict=True)
            moves = {None if a is None or b is None else b - a for a, b in pairs}
        move = moves.pop()
        if moves or move is None:
            return None
        steps[name] = move
    return steps


def _turns_left(loop: Loop, values: _Values, steps: dict[Operand, int], lanes: Lanes) -> int:
    """How many turns pass before any test can give another answer in any lane. 0 if that is not known."""
    counts = []
    for test in loop.tests:
        left, right = test.inputs
        if not (closing := steps[left] - steps[right]):
            continue
        bits = bits_of(types_of(test.operation.opcode)[-1])
        contents = content_of(values[left]), content_of(values[right])
        if (gaps := remembered(_gaps, *contents, lanes, bits)) is None:
            return 0
        counts += [turns - 1 for gap in gaps if (turns := gap // closing) >= 0]
    return max(min(counts, default=0), 0)


def _gaps(left: Content, right: Content, lanes: Lanes, bits: int) -> set[int] | None:
    """How far apart the two sides of a test are in each lane. None if a lane's are not known."""
    gaps = set()
    for a, b in set(zip(numbers_of(left, lanes), numbers_of(right, lanes), strict=True)):
        if a is None or b is None:
            return None
        gaps.add(signed((b - a) % 2**bits, bits))
    return gaps
