"""Replays a block's events in an order that a GPU could keep.

Lockstep runs one arm of a branch to its end before the other, right through its barriers. Here a lane that
waits has its later events held back, until the lanes that it waits for have come.
"""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from warpgauge.model.hazards import Action, Unmet
from warpgauge.ptx.hazards.masks import lanes_in, lowest, warps_of
from warpgauge.ptx.hazards.races import Races
from warpgauge.ptx.hazards.suspects import Suspect, Suspects, action_of
from warpgauge.ptx.simulation.steps import Step

Event = Callable[[int], None]  # takes the lanes that come to it now
Exchange = Callable[[int, int], None]  # takes the lanes that run it, and all that have come with them
Teams = tuple[tuple[int, int], ...]  # lanes that give one mask, with the lanes that it names


@dataclass
class _Meeting:
    """A barrier, or a mask of one warp, for which some lanes have come."""

    named: int  # all of them come, unless `count` have
    count: int | None = None
    orders_writes: bool = True
    arrived: int = 0
    waits: dict[Step, int] = field(default_factory=dict)
    passed_by: dict[Step, int] = field(default_factory=dict)  # lanes that went on to the waiting lanes' code
    exchanges: list[tuple[Exchange, int]] = field(default_factory=list)


class Order:
    def __init__(self, threads: int, suspects: Suspects, races: Races) -> None:
        self._suspects, self._races = suspects, races
        self._block = self._alive = (1 << threads) - 1
        self.waiting = 0
        self.lost: str | None = None  # why the order is not known from some point on
        self._meetings: dict[object, _Meeting] = {}
        self._held = deque[tuple[int, Event]]()
        self._ever_held = 0
        self._has_released = False
        self._in_doubt = 0  # lanes of a mask that may or may not have come for it
        self._out_of_step: dict[Step, int] = {}  # the first time that whole warps met at different barriers

    def add(self, lanes: int, event: Event) -> None:
        if self.lost:
            return
        if held := lanes & self.waiting:
            self._held.append((held, event))
            self._ever_held |= held
        if lanes != held:
            event(lanes ^ held)
        while self._has_released:
            self._has_released, kept = False, []
            while self._held and self._ever_held & ~self.waiting and not self._has_released:
                lanes, event = self._held.popleft()
                if held := lanes & self.waiting:
                    kept.append((held, event))
                if lanes != held and not self.lost:
                    event(lanes ^ held)
            self._races.spend(len(kept))
            self._held.extendleft(reversed(kept))
            self._ever_held &= self._alive if self._held else 0

    def end(self, lanes: int) -> None:
        """A thread that has exited counts as arrived."""
        if lanes & self._alive:
            self._alive &= ~lanes
            for key in list(self._meetings):
                self._release_if_complete(key)

    def barrier(self, step: Step, number: object, count: int | None, lanes: int) -> None:
        meeting = self._meetings.setdefault(number, _Meeting(self._block, count))
        threads = warps_of(self._block).bit_length()
        if count and count > threads:
            self._suspect(step, lanes, (1 << count) - (1 << threads), None)
        elif meeting.arrived & lanes:
            self.lost = "its barriers could not be paired"
        else:
            self._arrive(number, None if ".arrive" in step.operation.opcode else step, lanes)

    def joint_access(self, step: Step, lanes: int) -> None:
        """Lanes that run it without waiting have gone round a barrier, and have not returned early."""
        for meeting in self._meetings.values():
            if meeting.named == self._block and not meeting.count and meeting.arrived & lanes:
                meeting.passed_by.setdefault(step, lanes & ~self.waiting)

    def possible_barrier(self, lanes: int) -> None:
        if self._alive & ~lanes:
            self.lost = "data decide which threads come to a barrier"
        self._races.forget()

    def in_warps(
        self, step: Step, teams: Teams, everyone: int, is_certain: bool, exchange: Exchange | None, lanes: int
    ) -> None:
        """`everyone` is all that the teams name."""
        missing = everyone & self._alive & ~lanes
        if not is_certain or not missing:
            self._in_doubt |= everyone if missing else 0
            self._join([(named, named) for own, named in teams if own & lanes], step.is_barrier)
            if exchange:
                exchange(lanes, lanes)
            return
        for own, named in teams:
            if coming := own & lanes & named:
                key = action_of(step), named
                meeting = self._meetings.setdefault(key, _Meeting(named, orders_writes=step.is_barrier))
                meeting.exchanges += [(exchange, coming)] if exchange else []
                self._arrive(key, step, coming)

    def _arrive(self, key: object, waits_at: Step | None, lanes: int) -> None:
        meeting = self._meetings[key]
        meeting.arrived |= lanes
        if waits_at:
            meeting.waits[waits_at] = meeting.waits.get(waits_at, 0) | lanes
            self.waiting |= lanes
        self._release_if_complete(key)

    def _release_if_complete(self, key: object) -> None:
        meeting, of_a_warp = self._meetings[key], isinstance(key, tuple)
        missing = meeting.named & self._alive & ~meeting.arrived & ~(self._in_doubt if of_a_warp else 0)
        if missing and meeting.count is None:
            return
        if missing and (warps_of(meeting.arrived) & ~warps_of(missing)).bit_count() < (meeting.count or 0):
            return
        del self._meetings[key]
        released = sum(meeting.waits.values())
        self.waiting &= ~released
        self._has_released = True
        if not of_a_warp and meeting.count is None:
            self._check_in_step(meeting)
            self._check_passed_by(meeting)
        for exchange, lanes in meeting.exchanges:
            exchange(lanes, meeting.arrived | self._in_doubt)
        self._join([(meeting.arrived | meeting.named & ~self._alive, released)], meeting.orders_writes)

    def _join(self, groups: Sequence[tuple[int, int]], orders_writes: bool) -> None:
        is_of_all = len(groups) == 1 and not self._block & ~groups[0][0] and not self._alive & ~groups[0][1]
        if is_of_all and orders_writes:
            self._races.forget()
        else:
            self._races.join(tuple(groups), orders_writes)

    def _check_in_step(self, meeting: _Meeting) -> None:
        """Whole warps may meet at different barriers, as producers do, if all come equally often."""
        line_of = self._suspects.code.line_of
        if len(meeting.waits) > 1 and len(set(map(line_of, meeting.waits))) > 1:
            for step, lanes in meeting.waits.items():
                others = sum(own for each, own in meeting.waits.items() if line_of(each) != line_of(step))
                if _is_for_whole_warps(step) and warps_of(lanes) & others:
                    self._report(min(meeting.waits, key=self._position), meeting.waits)
                    return
            self._out_of_step = self._out_of_step or meeting.waits
        elif self._out_of_step and sum(self._out_of_step.values()) & ~self._alive:
            lines = set(map(line_of, meeting.waits))
            ahead = [lanes for step, lanes in self._out_of_step.items() if line_of(step) in lines]
            extra = [step for step, lanes in self._out_of_step.items() if lanes & meeting.arrived]
            if ahead and extra and not sum(ahead) & self._alive:
                self._report(extra[0], self._out_of_step)

    def _check_passed_by(self, meeting: _Meeting) -> None:
        for access, lanes in meeting.passed_by.items():
            if (gone := lanes & ~meeting.arrived) and len(meeting.waits) == 1 and not self.lost:
                ((step, waiting),) = meeting.waits.items()
                self._suspect(step, waiting, gone, access)

    def _position(self, step: Step) -> list[int]:
        return [each.line for each in reversed(self._suspects.code.places_of(step))]

    def conclude(self, is_finished: bool) -> None:
        """Reports lanes that wait for others, which in turn wait for them."""
        meetings = sorted(
            self._meetings.values(), key=lambda each: (each.named == self._block, not each.count)
        )
        everywhere = {step: lanes for each in meetings for step, lanes in each.waits.items()}
        for meeting in meetings if not self.lost and (is_finished or self.waiting == self._alive) else ():
            if meeting.waits:
                step, lanes = next(iter(meeting.waits.items()))
                missing = meeting.named & self._alive & ~meeting.arrived
                self._report(step, {each: own & missing for each, own in everywhere.items()} | {step: lanes})
                return

    def _report(self, step: Step, waits: dict[Step, int]) -> None:
        line_of = self._suspects.code.line_of
        own = line_of(step), action_of(step)
        elsewhere = {
            each: lanes for each, lanes in waits.items() if lanes and (line_of(each), action_of(each)) != own
        }
        if not elsewhere:
            self.lost = "its barriers could not be paired"
            return
        missing = sum(elsewhere.values())
        if action_of(step) == Action.BARRIER and missing & warps_of(waits[step]):
            missing &= warps_of(waits[step])
        other = next(each for each, lanes in elsewhere.items() if lanes >> lowest(missing) & 1)
        self._suspect(step, waits[step], missing, other)

    def _suspect(self, step: Step, waiting: int, missing: int, instead: Step | None) -> None:
        self.lost, suspects = "its threads do not all come to the same barrier", self._suspects
        hazard = Unmet(
            site=suspects.site(step, lowest(waiting & warps_of(missing) or waiting)),
            other=suspects.site(instead, lowest(missing)) if instead else None,
            missing=tuple(lanes_in(missing)),
        )
        suspects.add(Suspect(hazard, (step,)))


def _is_for_whole_warps(barrier: Step) -> bool:
    return barrier.operation.opcode.startswith("bar.") or ".aligned" in barrier.operation.opcode
