"""The state of a block, and what a step that does not branch does to it."""

from __future__ import annotations

import operator
from collections.abc import Callable

from warpgauge.occupancy.architectures import WARP_SIZE
from warpgauge.ptx.simulation.addresses import WINDOWS, Space, space_of
from warpgauge.ptx.simulation.arithmetic import added
from warpgauge.ptx.simulation.interface import Scenario
from warpgauge.ptx.simulation.local_memory import LocalCells
from warpgauge.ptx.simulation.observer import Access, Arms, FunctionCall, Observer
from warpgauge.ptx.simulation.steps import Step
from warpgauge.ptx.simulation.values import Lanes, Value, Varying, grouped, in_lanes, mapped, merged

_WORK_OF_A_STEP = 16
_WORK_BETWEEN_CHECKS = 10_000  # about a millisecond
# Reading a member from its Enum takes as long as a call.
_GLOBAL, _SHARED, _LOCAL, _GENERIC = Space.GLOBAL, Space.SHARED, Space.LOCAL, Space.GENERIC


class OutOfWork(Exception):
    """The simulation has come to its bound."""


class Machine:
    def __init__(self, scenario: Scenario, observer: Observer, check: Callable[[], None]):
        self.threads = scenario.threads
        self.local = LocalCells(self.threads)
        self.observed = 0  # accesses
        self.arms: Arms = ()
        self.observer, self._check, self._loaded = observer, check, scenario.loaded
        self.work, self._next_check, self._most_work = 0, 0, scenario.most_work

    def spend(self, lanes: int = 0) -> None:
        self.work += _WORK_OF_A_STEP + lanes
        if self.work > self._next_check:
            self._stop_or_go_on()

    def _stop_or_go_on(self) -> None:
        self._check()
        if self.work > self._most_work:
            raise OutOfWork
        self._next_check = min(self.work + _WORK_BETWEEN_CHECKS, self._most_work)

    def write(self, frame: FunctionCall, name: str, value: Value, lanes: Lanes) -> None:
        if len(lanes) < self.threads and name in frame.registers and name not in frame.routine.temporaries:
            value = merged(frame.registers[name], value, lanes, self.threads)
            self.spend(self.threads if value is not None else 0)
        frame.registers[name] = value

    def by_guard(self, frame: FunctionCall, step: Step, lanes: Lanes) -> tuple[Lanes, Lanes, Lanes]:
        """The lanes that run a step, those that do not, and those of which it is not known."""
        if not step.guard:
            return lanes, (), ()
        guard, runs = frame.registers.get(step.guard), int(not step.operation.is_negated)
        self.spend(len(lanes) if isinstance(guard, Varying) else 0)
        groups = grouped(guard, lanes)
        return groups.get(runs, ()), groups.get(1 - runs, ()), groups.get(None, ())

    def compute(self, frame: FunctionCall, step: Step, lanes: Lanes) -> None:
        """Most steps come here, so `read`, `spend` and `write` are written out for the usual case."""
        registers, work, value = frame.registers, _WORK_OF_A_STEP, None
        if step.compute:
            values = [*map(registers.get, step.inputs, step.constants)]
            value = step.compute(values)
            if isinstance(value, Varying):
                if not value.origin.is_counted:
                    value.origin.is_counted = True
                    work += self.threads
            elif value is not None and Varying in map(type, values):
                work += self.threads
        self.work += work
        if self.work > self._next_check:
            self._stop_or_go_on()
        for name in step.results:
            if len(lanes) == self.threads:
                registers[name] = value
            else:
                self.write(frame, name, value, lanes)

    def access(
        self, frame: FunctionCall, step: Step, lanes: Lanes, is_certain: bool, has_known_lanes: bool
    ) -> None:
        if step.skips_at is not None:
            groups = grouped(frame.read(step.inputs[-1]), lanes)
            if skipped := set(groups.get(step.skips_at, ())):
                lanes = tuple([lane for lane in lanes if lane not in skipped])
            if None in groups:
                is_certain = False
                has_known_lanes &= step.inputs[-1] not in frame.routine.divergent
            if not lanes:
                return
        address = frame.registers.get(step.inputs[0], step.constants[0])
        if step.offset:
            address = added(address, step.offset % 2**64, 64)
        self.spend(len(lanes) // 4 if isinstance(address, Varying) else 0)
        loaded: list[Value] = []
        parts = self._by_space(step, address, lanes)
        for space, within, some in parts:
            if space is _LOCAL and len(parts) == 1:
                loaded = self._access_local(frame, step, within, some)
            elif step.writes and (space is _LOCAL or space is _GENERIC):
                self.local.forget()
            if step.lanes_per_warp < WARP_SIZE:
                some = tuple([lane for lane in some if lane % WARP_SIZE < step.lanes_per_warp])
            access = Access(step, frame, space, some, within, self.arms, is_certain, has_known_lanes)
            if space is _LOCAL:
                self.observer.local_access(access)
            elif some:
                self.observer.access(access)
                self.observed += 1
                if step.results and space is _GLOBAL and len(parts) == 1:
                    loaded = self._stand_ins(step, within, some)
        for index, name in enumerate(step.results):
            self.write(frame, name, loaded[index] if loaded else None, lanes)

    def _stand_ins(self, step: Step, address: Value, lanes: Lanes) -> list[Value]:
        """For each element of a load's vector, if each warp reads one address."""
        if not (self._loaded and step.compute and step.width and address is not None):
            return []
        self.spend(self.threads if isinstance(address, Varying) else 0)
        by_warp = set(zip((lane // WARP_SIZE for lane in lanes), in_lanes(address, lanes), strict=True))
        if len(dict(by_warp)) < len(by_warp):
            return []
        size = step.width // len(step.results) or 1
        starts = (added(address, index * size, 64) for index in range(len(step.results)))
        return [step.compute([mapped(self._loaded, (start, size))]) for start in starts]

    def _by_space(self, step: Step, address: Value, lanes: Lanes) -> list[tuple[Space, Value, Lanes]]:
        if step.space is _SHARED and (not isinstance(address, Varying) or address.high >= 2**32):
            address = mapped(operator.mod, (address, 2**32))
        if step.space is not _GENERIC:
            return [(step.space, address, lanes)]
        unknown = Space.SHARED if step.is_dynamic_shared else Space.GENERIC
        groups: dict[Space, Lanes] = {}
        if not isinstance(address, Varying):
            groups[unknown if address is None else space_of(address)] = lanes
        elif address.is_known and address.high - address.low < 2**32:
            groups[space_of(address.high)] = lanes
        else:
            self.spend(4 * len(lanes))
            spaces = [unknown if each is None else space_of(each) for each in in_lanes(address, lanes)]
            for space in dict.fromkeys(spaces):
                groups[space] = tuple(lane for lane, own in zip(lanes, spaces, strict=True) if own is space)
        return [(s, added(address, -WINDOWS.get(s, 0) % 2**64, 64), some) for s, some in groups.items()]

    def _access_local(self, frame: FunctionCall, step: Step, address: Value, lanes: Lanes) -> list[Value]:
        """What a load gives, for each element of its vector."""
        if not isinstance(address, int) or not step.width:
            if step.writes:
                self.local.forget()
            return []
        if step.writes:
            stored = [frame.read(each) for each in step.inputs[1:]] or [None]
            size = step.width // len(stored)
            for index, value in enumerate(stored):
                self.spend(self.threads if len(lanes) < self.threads else 0)
                self.local.store(address + index * size, size, value, lanes)
        elif step.compute and step.results:
            size = step.width // len(step.results) or 1
            starts = (address + index * size for index in range(len(step.results)))
            return [step.compute([self.local.load(start, size)]) for start in starts]
        return []
