"""Reads barriers, exchanges and waits for copies into the replay."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial

from warpgauge.model.hazards import Absence, AbsentLane
from warpgauge.occupancy.architectures import WARP_SIZE
from warpgauge.ptx.hazards.masks import lanes_in, lowest, mask_of
from warpgauge.ptx.hazards.order import Exchange, Order, Teams
from warpgauge.ptx.hazards.races import Races
from warpgauge.ptx.hazards.suspects import Suspect, Suspects
from warpgauge.ptx.simulation.observer import FunctionCall
from warpgauge.ptx.simulation.shuffles import source_lanes
from warpgauge.ptx.simulation.steps import EXCHANGES, Step
from warpgauge.ptx.simulation.values import Content, Lanes, Value, content_of, grouped, numbers_of, remembered

_MOST_SHUFFLES = 32  # of one line that take a value from an absent lane


class Syncs:
    def __init__(self, suspects: Suspects, order: Order, races: Races, threads: int) -> None:
        self._suspects, self._order, self._races, self._threads = suspects, order, races, threads

    def see(self, step: Step, frame: FunctionCall, lanes: Lanes, is_certain: bool) -> None:
        opcode, order, mask = step.operation.opcode, self._order, mask_of(lanes)
        values = [frame.read(each) for each in step.inputs]
        if is_of_a_warp(step):
            teams, everyone = remembered(_teams, content_of(values[-1]), lanes)
            is_followed = opcode.startswith("shfl") and is_certain and None not in values
            exchange = self._shuffle(step, values, teams) if is_followed else None
            order.add(mask, partial(order.in_warps, step, teams, everyone, is_certain, exchange))
        elif opcode.startswith("barrier.cluster"):
            if ".wait" in opcode:
                order.add(mask, order.possible_barrier)
        elif opcode.startswith("bar"):
            self._barrier(step, values, lanes, is_certain)
        elif opcode == "cp.async.commit_group":
            order.add(mask, self._races.commit)
        elif opcode.startswith("cp.async"):
            most_pending = values[0] if values and isinstance(values[0], int) else -1
            order.add(mask, partial(self._races.wait, most_pending))

    def _barrier(self, step: Step, values: Sequence[Value], lanes: Lanes, is_certain: bool) -> None:
        order = self._order
        for number, some in grouped(values[0], lanes).items():
            counts = list(grouped(values[1], some)) if values[1:] else []
            if is_certain and number is not None and None not in counts:
                count = max(filter(None, counts), default=None)
                order.add(mask_of(some), partial(order.barrier, step, number, count))
            else:
                order.add(mask_of(some), order.possible_barrier)

    def _shuffle(self, step: Step, values: Sequence[Value], teams: Teams) -> Exchange:
        (by, limits, mask), suspects, number = values, self._suspects, self._suspects.number

        def exchange(lanes: int, present: int) -> None:
            is_whole = mask == 2**WARP_SIZE - 1 and not any(
                named & ~present for own, named in teams if own & lanes
            )
            known = (
                suspects.found.get((AbsentLane, suspects.site(step, 0).places, None))
                if not is_whole
                else None
            )
            if (
                is_whole
                or not isinstance(limits, int)
                or (known and len(known.seeds or ()) >= _MOST_SHUFFLES)
            ):
                return
            self._races.spend(2 * lanes.bit_count())
            sources = remembered(source_lanes, step.operation.opcode, content_of(by), limits, self._threads)
            wrong = {
                lane: (source, named)
                for own, named in teams
                for lane in lanes_in(own & named & lanes)
                if (source := sources[lane]) is not None and not (named & present) >> source & 1
            }
            if wrong:
                self._report(step, number, mask_of(tuple(wrong)), *wrong[min(wrong)])

        return exchange

    def _report(self, step: Step, number: int, wrong: int, source: int, named: int) -> None:
        absence = Absence.ELSEWHERE if named >> source & 1 else Absence.UNNAMED
        hazard = AbsentLane(
            site=self._suspects.site(step, lowest(wrong)),
            lane=source % WARP_SIZE,
            absence=Absence.LACKING if source >= self._threads else absence,
        )
        seeds = {number: {step.operation.arguments[0].partition("|")[0].strip(): wrong}}
        self._suspects.add(Suspect(hazard, (step,), seeds=seeds, needs_proof=True))


def is_of_a_warp(step: Step) -> bool:
    return step.operation.opcode.startswith((*EXCHANGES, "bar.warp"))


def _teams(mask: Content, lanes: Lanes) -> tuple[Teams, int]:
    """Lanes whose mask is not known are taken to name each other."""
    by_mask: dict[tuple[int, int | None], int] = {}
    for lane, number in zip(lanes, numbers_of(mask, lanes), strict=True):
        key = lane - lane % WARP_SIZE, number
        by_mask[key] = by_mask.get(key, 0) | 1 << lane
    teams = tuple((own, own if named is None else named << first) for (first, named), own in by_mask.items())
    everyone = 0
    for _, named in teams:
        everyone |= named
    return teams, everyone
