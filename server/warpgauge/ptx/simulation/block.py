"""Runs a block in lockstep. Lanes that a branch parts run in turn, and go on together where they meet.

Where a condition is not known, each path is tried once, with its accesses marked as not certain. Whatever
those paths may have written is unknown afterwards.
"""

from __future__ import annotations

import re
from collections.abc import Callable

from warpgauge.ptx.simulation.addresses import frame_base
from warpgauge.ptx.simulation.flow import END, BasicBlock, Unreadable
from warpgauge.ptx.simulation.interface import Effort, Scenario
from warpgauge.ptx.simulation.machine import Machine, OutOfWork
from warpgauge.ptx.simulation.observer import Fork, FunctionCall, Observer
from warpgauge.ptx.simulation.program import Program
from warpgauge.ptx.simulation.sampling import LoopSampler
from warpgauge.ptx.simulation.steps import Kind, Operand, Step
from warpgauge.ptx.simulation.values import Lanes, Value, grouped, remembered

_DEEPEST_CALL = 16
_DEEPEST_NESTING = 120  # of branches and calls together, well within Python's stack
# Reading a member from its Enum takes as long as a call.
_COMPUTE, _MEMORY, _SYNC, _CALL = Kind.COMPUTE, Kind.MEMORY, Kind.SYNC, Kind.CALL
_ENDING = Kind.EXIT, Kind.TRAP
_SLOT = re.compile(r"(.*)\+(\d+):(\d+)")


def simulate(
    program: Program,
    kernel: str,
    scenario: Scenario,
    observer: Observer,
    check: Callable[[], None] = lambda: None,
    effort: Effort | None = None,
) -> bool:
    """Says whether the block came to its end with every call followed.

    `check` is called now and then, and cancels by raising.
    """
    machine, effort = Machine(scenario, observer, check), effort or Effort()
    run = _BlockRun(program, scenario, machine, effort)
    try:
        frame = run.frame(kernel, None)
        for name in frame.routine.names:
            if scenario.parameter and (slot := _SLOT.fullmatch(name)) and slot[1] in frame.routine.parameters:
                number = scenario.parameter(
                    frame.routine.parameters.index(slot[1]), *map(int, slot.group(2, 3))
                )
                frame.registers[name] = None if number is None else number % 256 ** int(slot[3])
        run.until(END, frame, [(0, range(scenario.threads))])
        observer.end(range(scenario.threads), is_trap=False)
    except OutOfWork:
        effort.met_a_limit = True
        return False
    except Unreadable:
        return False
    finally:
        effort.work += machine.work
    return run.followed_all_calls


class _BlockRun:
    def __init__(self, program: Program, scenario: Scenario, machine: Machine, effort: Effort) -> None:
        self._program, self._machine, self._effort = program, machine, effort
        self._observer = machine.observer
        self._special = scenario.special_registers()
        self._ended: frozenset[int] = frozenset()  # lanes that have exited or trapped
        self._doubtful = False  # some lanes may have exited in a callee
        self._tried: set[BasicBlock] | None = None  # under an unknown condition: the others met since
        self._has_known_lanes = True  # no unknown condition around it can part a warp
        self._sampler = LoopSampler(machine, scenario.loop_samples) if scenario.loop_samples else None
        self._nesting = 0
        self.followed_all_calls = True

    def frame(self, function: str, caller: FunctionCall | None) -> FunctionCall:
        depth = caller.depth + 1 if caller else 0
        routine, variables = self._program.routine(function), self._program.variables
        registers: dict[Operand, Value] = dict(self._special.items())
        registers |= {name: variables[name] for name in routine.names if name in variables}
        registers |= dict.fromkeys(routine.frames, frame_base(depth))
        return FunctionCall(routine, registers, depth, caller)

    def until(self, stop: int, frame: FunctionCall, waiting: list[tuple[int, Lanes]]) -> None:
        """Runs each group of lanes from its block to `stop`."""
        self._nesting += 1
        if self._nesting > _DEEPEST_NESTING:
            raise OutOfWork
        while waiting:
            index, lanes = waiting.pop()
            if index in (stop, END) or not (lanes := self._alive(lanes)):
                continue
            block = frame.routine.blocks[index]
            self._machine.spend()
            if self._sampler:
                self._sampler.before(frame, index, lanes)
            for step in block.steps:
                if step.kind is _COMPUTE and not step.guard:
                    self._machine.compute(frame, step, lanes)
                    continue
                self._step(frame, step, lanes)
                if step.kind is _CALL and not (lanes := self._alive(lanes)):
                    break
            self._observer.ran(block, frame, lanes, self._machine.arms)
            paths, undecided = self._paths(frame, block, lanes) if lanes else ([], ())
            if not frame.depth and self._tried is None:
                # In lockstep these would wait for the others to return, and so hold up every barrier.
                for target, some in paths:
                    if target == END or frame.routine.blocks[target].only_returns:
                        self._observer.end(some, is_trap=False)
            if undecided:
                others_wait = all(target == block.meeting for target, _ in paths)
                self._try_each_path(frame, block, undecided, _is_uniform(frame, block.last, others_wait))
                paths.append((block.meeting, undecided))
            if len(paths) > 1 and block.meeting != stop:
                self.until(block.meeting, frame, paths)
                paths = [(block.meeting, lanes)]
            waiting += paths
        self._nesting -= 1

    def _alive(self, lanes: Lanes) -> Lanes:
        if not self._ended:
            return lanes
        self._machine.spend(len(lanes) // 4)
        return remembered(_without, lanes, self._ended)

    def _step(self, frame: FunctionCall, step: Step, lanes: Lanes) -> None:
        machine = self._machine
        running, _, undecided = machine.by_guard(frame, step, lanes)
        if running and step.kind is _COMPUTE:
            machine.compute(frame, step, running)
        elif running and step.kind is _MEMORY:
            is_certain = self._tried is None and not self._doubtful
            machine.access(frame, step, running, is_certain, self._has_known_lanes)
        elif running and step.kind is _SYNC:
            machine.spend()
            self._observer.sync(step, frame, running, self._tried is None)
        elif running:
            self._call(frame, step, running)
        if undecided:
            if step.kind == Kind.MEMORY:
                cells = machine.local.cells.copy()
                is_uniform = _is_uniform(frame, step, others_wait=not running)
                machine.access(frame, step, undecided, False, is_uniform and self._has_known_lanes)
                if cells != machine.local.cells:
                    machine.local.forget()
            elif step.kind == Kind.SYNC:
                self._observer.sync(step, frame, undecided, False)
            elif step.kind == Kind.CALL:
                self._skip_call(frame, step, undecided)
            for name in step.results:
                machine.write(frame, name, None, undecided)

    def _paths(
        self, frame: FunctionCall, block: BasicBlock, lanes: Lanes
    ) -> tuple[list[tuple[int, Lanes]], Lanes]:
        """The lanes by the block that they go to, and those whose way is not known."""
        taking, passing, undecided = (
            self._machine.by_guard(frame, block.last, lanes) if block.last else ((), lanes, ())
        )
        paths = [(block.following, passing)] if passing and block.following is not None else []
        if block.last and taking:
            if block.last.kind in _ENDING:
                self._ended = self._ended.union(taking)
                if self._tried is None:
                    self._observer.end(taking, block.last.kind == Kind.TRAP)
                return paths, undecided
            choice = frame.read(block.last.inputs[0]) if block.last.inputs else 0
            for number, some in grouped(choice, taking).items():
                if number is None or number >= len(block.targets):
                    undecided = tuple(sorted((*undecided, *some)))
                else:
                    paths.append((block.targets[number], some))
        return paths, undecided

    def _try_each_path(self, frame: FunctionCall, block: BasicBlock, lanes: Lanes, is_uniform: bool) -> None:
        machine, outer = self._machine, self._tried
        tried, effects = set() if outer is None else outer, frame.routine.effects_after(block)
        if block not in tried and self._nesting < _DEEPEST_NESTING // 2:
            tried.add(block)
            before = frame.registers, machine.local.cells, self._ended
            had_known_lanes, arms = self._has_known_lanes, machine.arms
            fork = Fork(frame.routine, block.last.guard if block.last else "")
            self._has_known_lanes &= is_uniform
            for successor in set(block.successors) - {block.meeting}:
                machine.spend(len(frame.registers) // 8)
                frame.registers, machine.local.cells, self._tried = before[0].copy(), before[1].copy(), tried
                machine.arms = (*arms, (fork, successor))
                self.until(block.meeting, frame, [(successor, lanes)])
                frame.registers, machine.local.cells, self._ended = before
            self._tried, self._has_known_lanes, machine.arms = outer, had_known_lanes, arms
        else:
            self._observer.passed_over(effects.events, frame, lanes)
        machine.spend(len(effects.results))
        for name in effects.results:
            frame.registers.setdefault(name, None)
            machine.write(frame, name, None, lanes)
        if effects.writes_local:
            machine.local.forget()
        self._doubtful |= effects.may_exit

    def _call(self, frame: FunctionCall, step: Step, lanes: Lanes) -> None:
        name = step.operation.callee or ""
        if name not in self._program.module.functions or frame.depth >= _DEEPEST_CALL:
            self._effort.met_a_limit |= frame.depth >= _DEEPEST_CALL
            self._skip_call(frame, step, lanes)
            return
        returned, passed = _call_lists(step)
        callee = self.frame(name, frame)
        callee.call = step
        self._machine.spend(len(frame.registers))
        callee.registers |= _take_slots(frame, dict(zip(passed, callee.routine.parameters, strict=False)))
        self.until(END, callee, [(0, lanes)])
        _take_slots(frame, dict.fromkeys(returned, ""))
        frame.registers |= _take_slots(callee, dict(zip(callee.routine.returned, returned, strict=False)))

    def _skip_call(self, frame: FunctionCall, step: Step, lanes: Lanes) -> None:
        self._observer.passed_over((step,), frame, lanes)
        returned, passed = _call_lists(step)
        _take_slots(frame, dict.fromkeys((*returned, *passed), ""))
        self._machine.local.forget()
        self._doubtful |= self._program.may_exit(step)
        self.followed_all_calls &= step.operation.callee == "vprintf"


def _without(lanes: Lanes, ended: frozenset[int]) -> Lanes:
    return tuple(lane for lane in lanes if lane not in ended)


def _is_uniform(frame: FunctionCall, step: Step | None, others_wait: bool) -> bool:
    """Whether the lanes of a warp whose way is not known all go the same way.

    A condition such as `flag && lane < 8` parts a warp only by what is known.
    """
    if not step or (step.kind == Kind.BRANCH and step.inputs):
        return False
    divergent, waiting, seen = frame.routine.divergent, [step.guard], set[str]()
    while waiting:
        name = waiting.pop()
        value = frame.read(name)
        if name in seen or name not in divergent or isinstance(value, int) or (value and value.is_known):
            continue
        if not others_wait or name not in frame.routine.logic:
            return False
        seen.add(name)
        waiting += frame.routine.logic[name]
    return True


def _call_lists(step: Step) -> tuple[list[str], list[str]]:
    """The names of what a call returns, and of what it passes."""
    returned, _, passed = step.operation.operands.partition(step.operation.callee or ",")
    return re.findall(r"[\w$%]+", returned), re.findall(r"[\w$%]+", passed)


def _take_slots(frame: FunctionCall, new_names: dict[str, str]) -> dict[Operand, Value]:
    """Removes these parameters from a frame, and gives their slots under new names."""
    parts = [str(name).partition("+") for name in frame.registers]
    return {
        new_names[name] + plus + rest: frame.registers.pop(name + plus + rest)
        for name, plus, rest in parts
        if name in new_names
    }
