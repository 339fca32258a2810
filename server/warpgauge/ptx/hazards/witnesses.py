"""Whether two accesses that nothing orders do harm, and the two threads that show it."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable
from functools import reduce
from operator import or_

from warpgauge.model.hazards import Action, Race
from warpgauge.ptx.hazards.masks import lanes_meeting, lowest, mask_of, warp_of
from warpgauge.ptx.hazards.suspects import MOST_WITNESSES, Suspect, Suspects, cell_of, seeds_of
from warpgauge.ptx.hazards.touches import Sharers, Touch
from warpgauge.ptx.simulation.observer import Fork
from warpgauge.ptx.simulation.values import in_lanes

# Two lines that race within a warp are watched for longer, since a race between warps needs another barrier.
_WEIGHT_OF_WARPS = 8
_STORES = Action.WRITE, Action.COPY


class Witnesses:
    def __init__(self, suspects: Suspects) -> None:
        self._suspects, self._code = suspects, suspects.code
        self._counts = Counter[object]()

    def _kind(self, first: Touch, second: Touch) -> object:
        line_of = self._code.line_of
        return line_of(first.access.step), first.action, line_of(second.access.step), second.action

    def may_race(self, first: Touch, second: Touch) -> bool:
        is_enough = self._counts[self._kind(first, second)] >= MOST_WITNESSES * _WEIGHT_OF_WARPS
        if is_enough or first.action is second.action is Action.UPDATE:
            return False
        one, other = dict(first.access.arms), dict(second.access.arms)
        if any(other.get(fork, arm) != arm for fork, arm in one.items()):
            return False
        if first.action is Action.READ and second.action is Action.UPDATE and self._decides(first, other):
            return False  # a look at the cell that only spares the atomic
        # Data that choose among the lanes may well choose lanes that keep apart.
        are_chosen = not (first.access.has_known_lanes or second.access.has_known_lanes)
        if are_chosen and not _has_many_writers(second if first.action is Action.READ else first):
            return False
        return not (one and other and self._code.picks_lanes(one) and self._code.picks_lanes(other))

    def _decides(self, read: Touch, forks: Iterable[Fork]) -> bool:
        return any(
            read.access.step in self._code.origins(each.routine).steps_behind(each.guard) for each in forks
        )

    def of_unordered(self, first: Touch, second: Touch, unordered: Sharers) -> None:
        apart = {lane: far for lane, others in unordered.items() if (far := others & ~warp_of(lane))}
        self._counts[self._kind(first, second)] += _WEIGHT_OF_WARPS if apart else 1
        pairs = ((lane, lowest(others)) for lane, others in (apart or unordered).items())
        if first.action in _STORES and second.action in _STORES:
            # Real kernels let one lane set a default, which the lane that finds a match overwrites.
            is_telling = bool(apart) or (first.access.is_certain and second.access.is_certain)
            pairs = (pair for pair in pairs if is_telling and self._differ(first, second, *pair))
        if pair := next(pairs, None):
            racing = (
                mask_of(tuple(unordered)) if first.action is Action.READ else reduce(or_, unordered.values())
            )
            self._report(first, second, pair, racing, is_within_warps=not apart, is_in_flight=False)

    def of_a_copy(self, copy: Touch, second: Touch) -> None:
        """A copy in flight races with its own thread too."""
        self._counts[self._kind(copy, second)] += _WEIGHT_OF_WARPS
        address = second.array.base + lowest(copy.cells & second.cells)
        threads = _lane_at(copy, address), _lane_at(second, address)
        self._report(copy, second, threads, mask_of(second.lanes), is_within_warps=False, is_in_flight=True)

    def _differ(self, first: Touch, second: Touch, one: int, other: int) -> bool:
        """Whether two stores are known to have different values. Equal ones do no harm."""
        constants = [self._constant(each) for each in (first, second)]
        if constants.count(None) == 1:
            return self._code.line_of(first.access.step) != self._code.line_of(second.access.step)
        if not (first.access.is_certain and second.access.is_certain):
            return False
        if None not in constants:
            return constants[0] != constants[1] and first.width == second.width
        values = [_value_of(first, one), _value_of(second, other)]
        return None not in values and values[0] != values[1] and bool(first.source) == bool(second.source)

    def _constant(self, touch: Touch) -> int | None:
        if touch.action is Action.COPY or touch.is_of_warps:
            return None
        origins = self._code.origins(touch.access.frame.routine)
        constants = {origins.constant_in(each) for each in touch.access.step.operation.stored}
        return constants.pop() if len(constants) == 1 else None

    def _report(
        self,
        first: Touch,
        second: Touch,
        threads: tuple[int, int],
        readers: int,
        is_within_warps: bool,
        is_in_flight: bool,
    ) -> None:
        write_is_first = is_in_flight or (
            first.action is not Action.READ and second.action is not Action.WRITE
        )
        sides = (first, threads[0]), (second, threads[1])
        (write, writer), (other, other_thread) = sides if write_is_first or first is second else sides[::-1]
        starts = [
            each for each in (write.address_of(writer), other.address_of(other_thread)) if each is not None
        ]
        narrower = min(write, other, key=lambda each: (each.address is None, each.width))
        step, base, is_placed = write.access.step, write.array.base, len(starts) == 2
        hazard = Race(
            site=self._suspects.site(step, writer, write.access.frame),
            other=self._suspects.site(other.access.step, other_thread, other.access.frame),
            cell=cell_of(narrower.access.step, write.array, max(starts)),
            write_is_first=write_is_first,
            is_within_warps=is_within_warps,
            is_certain=first.access.is_certain and second.access.is_certain and is_placed,
            is_in_flight=is_in_flight,
            is_in_a_library=self._code.is_in_a_library(step),
            has_many_writers=_has_many_writers(write),
        )

        def lanes_at(offset: int, width: int) -> int:
            return readers & lanes_meeting(
                other.address, other.lanes, base - offset, width, write.cells, False
            )

        suspect = Suspect(hazard, (first.access.step, second.access.step), (first.access, second.access))
        if is_placed and other.action is Action.READ:
            suspect.seeds = seeds_of(other.access.step, other.number, lanes_at)
        elif is_placed:
            suspect.cells = write.array, ((1 << narrower.width) - 1) << max(starts) - base
        self._suspects.add(suspect)


def _has_many_writers(write: Touch) -> bool:
    return 0 < write.cells.bit_count() < len(write.lanes) * write.width


def _lane_at(touch: Touch, address: int) -> int:
    starts = zip(touch.lanes, in_lanes(touch.address, touch.lanes), strict=True)
    return next(lane for lane, start in starts if 0 <= address - (start or 0) < touch.width)


def _value_of(touch: Touch, lane: int) -> int | None:
    """What a lane stores. For a loaded value it is how far its source lies from its target."""
    if not touch.source:
        return in_lanes(touch.stored, (lane,))[0]
    source = in_lanes(touch.source.address, (lane,))[0] if lane in touch.source.lanes else None
    return None if source is None else source - (touch.address_of(lane) or 0)
