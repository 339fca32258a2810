"""A module's functions, cut down to the steps that feed an address or a branch."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from warpgauge.ptx.instructions import Operation, statements
from warpgauge.ptx.module import Function, Module
from warpgauge.ptx.simulation.addresses import DYNAMIC_SHARED, Space, global_base, static_shared_base
from warpgauge.ptx.simulation.arithmetic import bits_of
from warpgauge.ptx.simulation.divergence import divergent_registers
from warpgauge.ptx.simulation.flow import BasicBlock, basic_blocks, until_meeting
from warpgauge.ptx.simulation.loops import Loop, loops_of
from warpgauge.ptx.simulation.steps import Kind, Step

_VARIABLE = re.compile(r"(\.extern\s+)?\.(shared|global)\s+((?:\.\w+\s+(?:\d+\s+)?)+)([\w$]+)(\[\d*\])?")
_PARAMETER = re.compile(r"\.param\s+(?:\.\w+\s*(?:\d+\s+)?)+([\w$]+)")
_FRAME = re.compile(r"\.local\s[^;]*?(__local_depot\d+)\[(\d+)\]")
_EXIT = re.compile(r"\bexit\s*;")


@dataclass(frozen=True)
class Effects:
    """What some code may do, for when it is not known whether it runs."""

    results: frozenset[str]
    writes_local: bool
    may_exit: bool
    events: tuple[Step, ...]  # its accesses, syncs and calls


@dataclass(frozen=True)
class SharedArray:
    name: str | None  # in the source
    size: int
    alignment: int


class Routine:
    def __init__(self, program: Program, function: Function) -> None:
        self._program, self._effects = program, dict[BasicBlock, Effects]()
        self._is_kernel = function.is_entry
        code = list(_checking(statements(program.module, function), program.check))
        register_bits = {
            name.rstrip("0123456789"): bits_of(each.operands.split()[0].lstrip("."))
            for each in code
            if each.opcode == ".reg"
            for name in re.findall(r"[\s,]([%\w$]+)", each.operands)
        }
        self.code, self.register_bits = code, register_bits
        self.blocks = basic_blocks(code, register_bits)
        returned, _, taken = function.header.partition(function.name + "(")
        self.returned: list[str] = _PARAMETER.findall(returned)
        self.parameters: list[str] = _PARAMETER.findall(taken)
        self.frames = {name: int(size) for name, size in _FRAME.findall(function.body)}  # with their bytes
        program.add_variables(function.body)
        program.check()
        self._drop_unneeded()
        program.check()
        steps = [step for block in self.blocks for step in block.all_steps]
        self.names = {each for step in steps for each in step.inputs if isinstance(each, str)}
        self.temporaries = self._temporaries()
        pointers = _built_on(self.names & program.dynamic_shared.keys(), steps)
        for step in steps:
            step.is_dynamic_shared = step.kind == Kind.MEMORY and step.inputs[0] in pointers

    @cached_property
    def loops(self) -> dict[int, Loop]:
        """By their first block."""
        return loops_of(self.blocks, self.register_bits)

    @cached_property
    def divergent(self) -> set[str]:
        """The registers that may differ between the lanes of a warp."""
        return divergent_registers(self.code, self.blocks, is_kernel=self._is_kernel)

    @cached_property
    def logic(self) -> dict[str, list[str]]:
        """The predicates that are only ever made of other predicates, with those."""
        steps = [step for block in self.blocks for step in block.steps if step.results]
        writers = Counter(name for step in steps for name in step.results)
        return {
            step.results[0]: [each for each in step.inputs if isinstance(each, str)]
            for step in steps
            if step.operation.opcode.endswith(".pred") and step.compute and writers[step.results[0]] == 1
        }

    def _drop_unneeded(self) -> None:
        steps = [step for block in self.blocks for step in block.all_steps]
        writers: dict[int | str, list[Step]] = {}
        for step in steps:
            for result in step.results:
                writers.setdefault(result, []).append(step)
        is_thorough = self._program.is_thorough
        idle = (Kind.COMPUTE,) if is_thorough else (Kind.COMPUTE, Kind.SYNC)
        waiting = [
            s
            for s in steps
            if s.kind not in idle or s.is_barrier or s.operation.opcode.startswith("st.param")
        ]
        if is_thorough:
            waiting += (each for step in steps for each in writers.pop(chooser_of(step.operation), ()))
        needed, read = set(waiting), set[int | str]()
        while waiting:
            step = waiting.pop()
            for name in (step.guard, *step.inputs):
                read.add(name)
                new = [each for each in writers.pop(name, ()) if each not in needed]
                needed.update(new)
                waiting += new
        for block in self.blocks:
            block.steps = [step for step in block.steps if step in needed]
            for step in block.steps:
                if step.kind == Kind.MEMORY and read.isdisjoint(step.results):
                    step.results = ()

    def _temporaries(self) -> set[str]:
        """Registers that no block reads before it has written them. Their idle lanes need not be kept."""
        everywhere = {name for block in self.blocks for step in block.steps for name in step.results}
        carried = set[int | str]().union(*(block.reads for block in self.blocks))
        return {each for each in everywhere - carried if each.partition("+")[0] not in self.returned}

    def effects_after(self, block: BasicBlock) -> Effects:
        """Those of all paths from the end of a block to where they meet."""
        if block not in self._effects:
            steps = [step for each in until_meeting(self.blocks, block) for step in each.all_steps]
            steps += [block.last] if block.last else []
            self._effects[block] = Effects(
                frozenset(name for step in steps for name in step.results) - self.temporaries,
                any(_may_write_local(step) for step in steps),
                any(self._program.may_exit(step) for step in steps),
                tuple(step for step in steps if step.kind in (Kind.MEMORY, Kind.SYNC, Kind.CALL)),
            )
        return self._effects[block]


class Program:
    """Decodes each function when it is first run, and once for any number of simulations."""

    def __init__(
        self, module: Module, check: Callable[[], None] = lambda: None, is_thorough: bool = False
    ) -> None:
        """`check` is called now and then while a function is decoded, and cancels by raising.

        A thorough program also keeps every sync, and the predicates that choose between values.
        """
        self.module, self.check, self.is_thorough = module, check, is_thorough
        self.variables: dict[str, int] = {}  # their addresses
        self.static_shared: dict[str, SharedArray] = {}  # in the order of their declarations
        self.dynamic_shared: dict[str, str | None] = {}  # their names in the source
        self._routines: dict[str, Routine] = {}
        self._exits: dict[str, bool] = {}
        self._static_count = 0
        self.add_variables(module.declarations)

    def routine(self, name: str) -> Routine:
        if name not in self._routines:
            self._routines[name] = Routine(self, self.module.functions[name])
        return self._routines[name]

    def add_variables(self, text: str) -> None:
        for is_extern, space, kind, name, length in _VARIABLE.findall(text):
            if space == "global":
                self.variables[name] = global_base(2**16 + len(self.variables))
            elif is_extern and length == "[]":
                self.variables[name], self.dynamic_shared[name] = DYNAMIC_SHARED, source_name(name)
            else:
                self.variables[name] = static_shared_base(self._static_count % 1024)
                self._static_count += 1
                element, alignment = bits_of(kind.split()[-1][1:]) // 8 or 1, re.search(r"\s(\d+)", kind)
                size = element * int(length[1:-1] or 1)
                aligned_to = int(alignment[1]) if alignment else element
                self.static_shared[name] = SharedArray(source_name(name), size, aligned_to)

    def may_exit(self, step: Step) -> bool:
        name = step.operation.callee if step.kind == Kind.CALL else None
        if name is None or name not in self.module.functions:
            return step.kind == Kind.EXIT
        if name not in self._exits:
            reached = self.module.with_callees(self.module.functions[name])
            self._exits[name] = any(_EXIT.search(each.body) for each in reached)
        return self._exits[name]


def chooser_of(operation: Operation) -> str:
    """The predicate that decides which value an instruction's result gets, if any."""
    return operation.arguments[-1] if operation.opcode.startswith("selp") else operation.guard or ""


def source_name(symbol: str) -> str | None:
    if not symbol.startswith("_Z"):
        return symbol or None
    endings = re.finditer(r"(?=([1-9]\d*)([^\W\d][\w$]*)$)", symbol)
    names = [
        m[2][: int(m[1])]
        for m in endings
        if re.fullmatch(r"E?|_+\d+_?", m[2][int(m[1]) :]) and m[2][int(m[1]) - 1 :]
    ]
    return names[-1] if names else None


def _checking(code: Iterator[Operation], check: Callable[[], None]) -> Iterator[Operation]:
    for number, operation in enumerate(code):
        if number % 256 == 0:
            check()
        yield operation


def _may_write_local(step: Step) -> bool:
    return step.kind == Kind.CALL or (step.writes and step.space in (Space.LOCAL, Space.GENERIC))


def _built_on(arrays: set[str], steps: Sequence[Step]) -> set[int | str]:
    """The registers that hold one of these arrays plus some offset, whichever step wrote them."""

    def is_pointer(step: Step) -> bool:
        name = step.operation.opcode.partition(".")[0]
        held = [each in found for each in step.inputs]
        if name in ("mov", "cvt", "cvta", "add"):
            return sum(held) == 1
        return (name, held) in (("sub", [True, False]), ("mad", [False, False, True])) or (
            name == "selp" and held == [True, True, False]
        )

    found, count = set[int | str](arrays), 0
    while len(found) != count:
        count = len(found)
        found.update(name for step in steps if is_pointer(step) for name in step.results)
    count = 0
    while len(found) != count:
        count = len(found)
        found -= {name for step in steps if step.results and not is_pointer(step) for name in step.results}
    return found
