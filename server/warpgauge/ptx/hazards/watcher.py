"""The observer of one block, which hands each event to the checks."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache, partial

from warpgauge.model.hazards import Action, Storage
from warpgauge.ptx.hazards.bounds import Bounds, Reach
from warpgauge.ptx.hazards.code import Array, KernelCode, is_block_barrier
from warpgauge.ptx.hazards.conditions import Conditions
from warpgauge.ptx.hazards.masks import (
    Extent,
    bytes_at,
    extent_of,
    lanes_in,
    mask_of,
    warps_of,
)
from warpgauge.ptx.hazards.order import Order
from warpgauge.ptx.hazards.races import Races
from warpgauge.ptx.hazards.suspects import Suspects, action_of
from warpgauge.ptx.hazards.syncs import Syncs, is_of_a_warp
from warpgauge.ptx.hazards.touches import MATRIX_ACCESSES, Touch, matrix_rows
from warpgauge.ptx.hazards.unwritten import ALL, Contents, fills
from warpgauge.ptx.hazards.wraps import Wraps
from warpgauge.ptx.simulation.addresses import DYNAMIC_SHARED, Space, frame_base, nearest_base
from warpgauge.ptx.simulation.arithmetic import added
from warpgauge.ptx.simulation.interface import Scenario
from warpgauge.ptx.simulation.observer import Access, FunctionCall, Observer
from warpgauge.ptx.simulation.steps import EXCHANGES, Kind, Step
from warpgauge.ptx.simulation.values import (
    Lanes,
    Value,
    grouped,
    mapped,
)

_SHARED, _GLOBAL = Space.SHARED, Space.GLOBAL
_MOST_EVENTS_RUN = 192
_HARMLESS_CALLS = ("vprintf", "malloc", "free")


class Trapped(Exception):
    """An assertion has failed, which ends the kernel."""


class Watcher(Observer):
    def __init__(
        self, code: KernelCode, conditions: Conditions, scenario: Scenario, follows_order: bool
    ) -> None:
        self._code, self._threads = code, scenario.threads
        self.suspects = Suspects(code)
        self._dynamic = Array(
            Storage.DYNAMIC_SHARED, code.dynamic_name, DYNAMIC_SHARED, scenario.dynamic_shared_bytes
        )
        self._arrays = {DYNAMIC_SHARED: self._dynamic, **code.static_arrays}
        self._bounds, self.reach = (
            Bounds(self.suspects, conditions),
            Reach(self.suspects, conditions, self._dynamic),
        )
        self.wraps, self.contents = Wraps(self.suspects), Contents(self.suspects)
        self.races = Races(self.suspects, self.contents.written, scenario.most_work)
        self.order = Order(self._threads, self.suspects, self.races)
        self._syncs = Syncs(self.suspects, self.order, self.races, self._threads)
        self._follows_order = follows_order
        self._ended = 0
        self._loads: dict[str, Access] = {}  # the latest global load into a register
        self._action_of = cache(action_of)
        self.has_unknown_address = False

    def _in_order(self, lanes: Lanes, event: Callable[[int], None]) -> None:
        if self._follows_order:
            self.order.add(mask_of(lanes), event)

    def access(self, access: Access) -> None:
        step = access.step
        self.suspects.visit(step, access.frame)
        # What the compiler has merged from the ends of two ways has no line.
        if self.order.waiting and access.is_certain and step.operation.places:
            self.order.joint_access(step, mask_of(access.lanes))
        extent = extent_of(access.address, access.lanes)
        if access.space is _GLOBAL:
            if extent:
                self._of_global(access, extent)
        elif not extent:
            self._somewhere(access, access.lanes)
        else:
            if len(extent.lanes) < len(access.lanes):
                self._somewhere(access, lanes_in(mask_of(access.lanes) & ~mask_of(extent.lanes)))
            if nearest_base(extent.low) == nearest_base(extent.high):
                self._of_shared(access, extent)
                return
            for lanes in grouped(mapped(nearest_base, (access.address,)), extent.lanes).values():
                self._of_shared(access, extent_of(access.address, lanes) or extent)

    def _of_global(self, access: Access, extent: Extent) -> None:
        step = access.step
        if not step.writes:
            self._loads[step.operation.arguments[0]] = access
        if (extent.low | extent.pitch) % (step.width or 1):
            self._bounds.holds(access, extent, self.wraps.buffer_at(extent.low))
        self.wraps.see(access, extent)

    def local_access(self, access: Access) -> None:
        self.suspects.visit(access.step, access.frame)
        extent, frame = extent_of(access.address, access.lanes), access.frame
        if not extent:
            return
        base = nearest_base(extent.low)
        while frame.caller and frame_base(frame.depth) != base:
            frame = frame.caller
        if frame_base(frame.depth) == base and frame.routine.frames:
            self._bounds.holds(
                access, extent, Array(Storage.LOCAL, None, base, max(frame.routine.frames.values()))
            )

    def _of_shared(self, access: Access, extent: Extent) -> None:
        step, address = access.step, access.address
        if not (array := self._arrays.get(nearest_base(extent.low))):
            self._somewhere(access, extent.lanes)
            return
        if array is self._dynamic:
            self.reach.see(access, extent)
        is_inside, width = self._bounds.holds(access, extent, array), step.width
        if not self._follows_order:
            return
        if not width and (rows := matrix_rows(access)):
            address, extent, width = rows
            is_inside = self._bounds.are_inside(extent, width, array)
        if not (is_inside and width):
            self._in_order(access.lanes, partial(self._pass_over, [array], step))
            return
        cells = bytes_at(address, extent, width, array.base)
        self._touch(access, array, address, extent.lanes, width, cells)

    def _touch(
        self, access: Access, array: Array, address: Value, lanes: Lanes, width: int, cells: int
    ) -> None:
        step, suspects = access.step, self.suspects
        action, is_of_warps = self._action_of(step), step.operation.opcode.startswith(MATRIX_ACCESSES)
        touch = Touch(
            access,
            suspects.number,
            action,
            array,
            address,
            lanes,
            width,
            cells,
            is_of_warps,
            suspects.is_early(step),
        )
        if action is Action.WRITE:
            stored = step.operation.arguments[1]
            touch.stored, touch.source = access.frame.read(stored), self._loads.get(stored)
        if self.order.waiting:
            self._in_order(lanes, lambda mask: self._replay(touch.only(mask)))
        elif not self.order.lost:
            self._replay(touch)

    def _replay(self, touch: Touch) -> None:
        self.contents.touch(touch)
        self.races.touch(touch)

    def _somewhere(self, access: Access, lanes: Lanes) -> None:
        """An access whose address is not known."""
        step, routine = access.step, access.frame.routine
        arrays = self._arrays_of(access.frame, step)
        self.reach.is_open |= access.space is _SHARED
        if step.is_dynamic_shared:
            self.reach.see(access, None)
        self.has_unknown_address |= access.space is _SHARED
        if not self._follows_order:
            return
        # With the thread's index in it, the address may lie in a part of the array that is the thread's own.
        origins = self._code.origins(routine)
        is_free = self._code.shared_base(routine, step) and not origins.follows_the_thread(step.inputs[0])
        if is_free and step.width and not (access.frame.depth and origins.is_passed_in(step.inputs[0])):
            self._touch(access, arrays[0], None, lanes, step.width, 0)
        elif len(arrays) == 1 and self._action_of(step) is Action.UPDATE and not fills(step):
            self._first_bin(access, arrays[0], lanes)
        self._in_order(lanes, partial(self._pass_over, arrays, step))

    def _first_bin(self, access: Access, array: Array, lanes: Lanes) -> None:
        """A warp's own histogram may count in its first bin."""
        step, width = access.step, access.step.width or 1
        start = self._code.origins(access.frame.routine).without_data(step.inputs[0], access.frame)
        address = added(start, step.offset % 2**64, 64)
        if (extent := extent_of(address, lanes)) and self._bounds.are_inside(extent, width, array):
            cells = bytes_at(address, extent, width, array.base)
            self._touch(replace(access, is_certain=False), array, address, extent.lanes, width, cells)

    def _arrays_of(self, frame: FunctionCall, step: Step) -> list[Array]:
        base = self._code.shared_base(frame.routine, step) if step.kind == Kind.MEMORY else None
        return [self._arrays[base]] if base else list(self._arrays.values())

    def _pass_over(self, arrays: Sequence[Array], step: Step, lanes: int) -> None:
        if fills(step) or step.kind == Kind.CALL:
            self.contents.written |= dict.fromkeys(arrays, ALL)
        if not fills(step):
            self.contents.read |= dict.fromkeys(arrays, ALL)

    def allows_skipping(self, steps: Sequence[Step], lanes: Lanes, turns: int) -> bool:
        """A short loop that writes is worth running, and lanes elsewhere may count on each sync."""
        shared = [each for each in steps if each.kind == Kind.MEMORY and each.space != _GLOBAL]
        if turns * len(steps) <= _MOST_EVENTS_RUN and any(each.writes for each in shared):
            return False
        absent = (1 << self._threads) - 1 & ~(mask_of(lanes) | self._ended)
        if not absent or not self._follows_order:
            return True
        parts_a_warp = absent & warps_of(mask_of(lanes))
        return not any(is_block_barrier(each) or (parts_a_warp and is_of_a_warp(each)) for each in steps)

    def passed_over(self, steps: Sequence[Step], frame: FunctionCall, lanes: Lanes) -> None:
        self.reach.is_open |= any(each.is_dynamic_shared for each in steps)
        if self._follows_order:
            self._in_order(lanes, self._skipping(tuple(steps), frame))

    def _skipping(self, steps: tuple[Step, ...], frame: FunctionCall) -> Callable[[int], None]:
        calls = [
            each for each in steps if each.kind == Kind.CALL and each.operation.callee not in _HARMLESS_CALLS
        ]
        shared = [
            each for each in steps if each.kind == Kind.MEMORY and each.space in (_SHARED, Space.GENERIC)
        ]
        syncs = [
            each
            for each in steps
            if each.kind == Kind.SYNC and not each.operation.opcode.startswith(EXCHANGES)
        ]
        callees = (self._code.program.module.functions.get(each.operation.callee or "") for each in calls)
        may_wait = any(map(is_block_barrier, syncs)) or (self._code.has_barrier and any(callees))
        written = [(self._arrays_of(frame, each), each) for each in (*filter(fills, shared), *calls)]
        self.races.spend(len(steps))

        def skip(lanes: int) -> None:
            for arrays, step in written:
                self._pass_over(arrays, step, lanes)
            if may_wait:
                self.order.possible_barrier(lanes)
            if calls or syncs:
                self.races.forget()
                self.races.forget_copies()

        return skip

    def end(self, lanes: Lanes, is_trap: bool) -> None:
        if is_trap:
            raise Trapped
        self._ended |= mask_of(lanes)
        self._in_order(lanes, self.order.end)

    def sync(self, step: Step, frame: FunctionCall, lanes: Lanes, is_certain: bool) -> None:
        self.suspects.visit(step, frame)
        if self._follows_order:
            self._syncs.see(step, frame, lanes, is_certain)
