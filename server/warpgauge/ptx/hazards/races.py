"""Finds two threads that have a cell of shared memory with nothing to order them, where one writes."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from itertools import groupby

from warpgauge.model.hazards import Action
from warpgauge.ptx.hazards.code import Array
from warpgauge.ptx.hazards.suspects import Suspects
from warpgauge.ptx.hazards.touches import Sharers, Touch, all_pairs, sharers
from warpgauge.ptx.hazards.witnesses import Witnesses
from warpgauge.ptx.simulation.machine import OutOfWork
from warpgauge.ptx.simulation.values import Varying, content_of, remembered

Join = tuple[tuple[int, int], ...]  # what each first set of lanes has done, the second set has waited for
_READ, _UPDATE, _COPY = Action.READ, Action.UPDATE, Action.COPY
_WORK_OF_A_COMPARISON = 16


@dataclass(slots=True)
class _Table:
    """The accesses to one array since the last barrier of the whole block."""

    read: int = 0
    written: int = 0
    updated: int = 0
    # A later run of an instruction by the same lanes on the same cells stands for the earlier.
    reads: dict[object, Touch] = field(default_factory=dict)
    writes: dict[object, Touch] = field(default_factory=dict)
    anywhere: dict[object, Touch] = field(default_factory=dict)


class Races:
    def __init__(self, suspects: Suspects, ever_written: Mapping[Array, int], most_work: int) -> None:
        self._ever_written, self._most_work = ever_written, most_work
        self._tables: dict[Array, _Table] = {}
        self._joins: list[tuple[Join, bool]] = []  # each with whether it makes writes visible
        self._copies: list[tuple[Touch, int]] = []  # in flight, each with the commits since it began
        self._in_flight: dict[Array, int] = {}
        self._sharers: dict[object, Sharers] = {}
        self._ordered: set[tuple[int, Join]] = set()  # sharers by their id, and a join that orders them all
        self._witnesses = Witnesses(suspects)
        self.has_collision = False  # lanes of one store have the same cell, though not all of them
        self.work = 0

    def spend(self, work: int) -> None:
        self.work += work
        if self.work > self._most_work:
            raise OutOfWork

    def forget(self) -> None:
        """All that has happened is ordered before all that follows. Copies stay in flight."""
        self._tables, self._joins = {}, []

    def join(self, join: Join, orders_writes: bool) -> None:
        """A shuffle makes no write visible. But its lanes meet, so their earlier reads are done."""
        self._joins += [(join, orders_writes)] if self._tables else []

    def commit(self, lanes: int) -> None:
        self._copies = [(touch, age + is_theirs) for touch, age, is_theirs in self._copies_split(lanes)]

    def wait(self, most_pending: int, lanes: int) -> None:
        """A copy is a plain write of its thread from the time that this thread has waited for it."""
        copies, self._copies, self._in_flight = list(self._copies_split(lanes)), [], {}
        for touch, age, is_theirs in copies:
            if is_theirs and age > most_pending:
                self._keep(touch, self._table(touch.array))
            else:
                self._fly(touch, age)

    def forget_copies(self) -> None:
        self._copies, self._in_flight = [], {}

    def _copies_split(self, lanes: int) -> Iterator[tuple[Touch, int, bool]]:
        self.spend(_WORK_OF_A_COMPARISON * len(self._copies))
        for touch, age in self._copies:
            parts = ((touch.only(lanes), True), (touch.only(~lanes), False))
            yield from ((part, age, is_theirs) for part, is_theirs in parts if part.lanes)

    def _fly(self, touch: Touch, age: int) -> None:
        self._copies.append((touch, age))
        self._in_flight[touch.array] = self._in_flight.get(touch.array, 0) | touch.cells

    def _table(self, array: Array) -> _Table:
        return self._tables.get(array) or self._tables.setdefault(array, _Table())

    def touch(self, touch: Touch) -> None:
        table, cells, action = self._table(touch.array), touch.cells, touch.action
        touch.joins_before = len(self._joins)
        if cells & self._in_flight.get(touch.array, 0):
            self._meet_copies(touch)
        if cells & (table.written if action is _UPDATE else table.written | table.updated):
            self._compare(table.writes, touch)
        if action is not _READ and cells & table.read:
            self._compare(table.reads, touch)
        if action is Action.WRITE and cells and cells.bit_count() < len(touch.lanes) * touch.width:
            self.has_collision |= cells.bit_count() > touch.width
            self._compare({0: touch}, touch)
        if action is _COPY and touch.access.is_certain and cells:
            self._fly(touch, 0)
        else:
            self._keep(touch, table)
        for anywhere in table.anywhere.values():
            self._meet_anywhere(anywhere, table)

    def _keep(self, touch: Touch, table: _Table) -> None:
        touch.joins_before = len(self._joins)
        key = touch.access.step, content_of(touch.address), touch.lanes, touch.access.arms
        if touch.address is None:
            table.anywhere[touch.access.step] = touch
        elif touch.action is _READ:
            table.reads[key] = touch
            table.read |= touch.cells
        elif touch.action is _UPDATE:
            table.writes[key] = touch
            table.updated |= touch.cells
        else:
            table.writes[key] = touch
            table.written |= touch.cells

    def _compare(self, earlier: Mapping[object, Touch], second: Touch) -> None:
        self.spend(2 * len(earlier))
        for first in earlier.values():
            if first.cells & second.cells and self._witnesses.may_race(first, second):
                self._check(first, second, self._sharers_of(first, second))

    def _sharers_of(self, first: Touch, second: Touch) -> Sharers:
        origin = first.address.shift if isinstance(first.address, Varying) else first.address or 0
        # Lanes that all store one value may each read it back.
        reads_back = first.action is Action.WRITE and second.action is _READ
        key = (
            *((each.relative_to(origin), each.lanes, each.width) for each in (first, second)),
            reads_back and first.access.arms == second.access.arms[: len(first.access.arms)],
            first.is_of_warps or second.is_of_warps,
        )
        self.spend(_WORK_OF_A_COMPARISON + len(first.lanes) // 8)
        if (found := self._sharers.get(key)) is None:
            self.spend(4 * (len(first.lanes) + len(second.lanes)))
            found = self._sharers[key] = remembered(sharers, *key)
        return found

    def _unordered(self, first: Touch, shared: Sharers) -> dict[int, int]:
        later, is_read = self._joins[first.joins_before :], first.action is _READ
        joins = [join for join, _ in groupby(each for each, orders in later if orders or is_read)]
        self.spend(len(later))
        if not shared or (joins and (id(shared), joins[0]) in self._ordered):
            return {}
        left, most_needed = {}, 0
        for lane, others in shared.items():
            informed, needed = 1 << lane, 0
            while others & ~informed and needed < len(joins):
                informed |= sum(targets for sources, targets in joins[needed] if sources & informed)
                needed += 1
            if others & ~informed:
                left[lane] = others & ~informed
            most_needed = max(most_needed, needed)
            self.spend(4 + 8 * needed)
        if not left and most_needed == 1:
            self._ordered.add((id(shared), joins[0]))
        return left

    def _check(self, first: Touch, second: Touch, shared: Sharers) -> None:
        if unordered := self._unordered(first, shared):
            self._witnesses.of_unordered(first, second, unordered)

    def _meet_copies(self, second: Touch) -> None:
        self.spend(2 * len(self._copies))
        for first, _ in self._copies:
            is_met = first.array is second.array and first.cells & second.cells
            if is_met and self._witnesses.may_race(first, second):
                self._witnesses.of_a_copy(first, second)

    def _meet_anywhere(self, anywhere: Touch, table: _Table) -> None:
        """Wherever data send it, it meets an access if those cover all that it could sensibly reach."""
        array, action = anywhere.array, anywhere.action
        reads, written = action in (_READ, _UPDATE), self._ever_written.get(array, 0)
        needed = written if reads and written > 0 else (1 << (array.size or 0)) - 1
        met: list[Touch] = []
        if needed and reads and not needed & ~(table.written | (table.updated if action is _READ else 0)):
            met += table.writes.values()
        if needed and action is not _READ and not needed & ~table.read:
            met += table.reads.values()
        for known in met:
            first, second = sorted((anywhere, known), key=lambda each: each.number)
            self.spend(_WORK_OF_A_COMPARISON)
            if self._witnesses.may_race(first, second):
                if (key := (first.lanes, second.lanes)) not in self._sharers:
                    self._sharers[key] = all_pairs(*key)
                self._check(first, second, self._sharers[key])
