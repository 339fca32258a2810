"""Finds the launches that a program reaches only after querying the device that it runs on.

Such a launch is meant for certain devices, so it is no error that it would fail on others. An unclear case
counts as guarded: that may miss a finding, whereas the opposite would report a false error.
"""

from __future__ import annotations

import re
from collections.abc import Iterable
from functools import cache, lru_cache
from typing import TypeVar

from warpgauge.model.facts import Guard
from warpgauge.toolchain.launches.gimple import HostFunction, HostProgram, Statement, names_in

_QUERY = re.compile(
    r"cu(?:da)?(?:GetDeviceProperties|Device(?:GetAttribute|ComputeCap)|FuncGetAttr|Occupancy)"
)
_PROPERTY = re.compile(
    r"(?:^|_)(?:cc|arch|sm|smpbo?|major|minor)(?:[_.\d]|$)|(?:sm|ptx|binary)_?ver|capabilit|hopper|ampere|blackwell"
    r"|max_?threads_?(?:per|dim)|max_?grid_?size|max_?(?:dynamic_?)?(?:shared|smem)|(?:mem|regs)_?per_?(?:block|mul)"
    r"|num_?regs|(?:cluster|cooperative)Launch",
    re.IGNORECASE,
)
_USERS_FUNCTION = re.compile(r"_Z(?!N?K?(?:S[a-z]|9__gnu_cxx)|n[wa]|\d+cuda)")
_TEMPORARY = re.compile(r".*_\d+|D\.\d+")
# A comparison with a version or a size, as opposed to a test for zero or for an error.
_REQUIREMENT = re.compile(r"[<>]=? (?:[4-9]|\d{2,})\)")
Key = TypeVar("Key")


class Guards:
    def __init__(self, program: HostProgram, launching: set[str]) -> None:
        self._program = program
        self._querying = program.leading_to({name for name in program.symbols if _QUERY.search(name)})
        self._shared: dict[str, Guard] = {}  # of globals and fields, by name
        self._given: dict[str, Guard] = {}  # of a function's parameters
        self._levels: dict[str, dict[str, Guard]] = {}
        self._regions: dict[str, dict[int, Guard]] = {}
        self._gates: set[str] = set()  # functions that end the program on a device that they refuse
        self._flows = cache(_Flow)
        self._entered: dict[str, Guard] = {}
        relevant = sorted(launching | program.leading_to(launching) | self._querying)
        before = None
        while before != (now := (dict(self._shared), dict(self._given), set(self._gates))):
            before = now
            for name in relevant:
                self._spread(program.functions[name])

    def at(self, function: HostFunction, block: int) -> Guard:
        return max(self._regions[function.name].get(block, Guard.PLAIN), self._entry(function))

    def _entry(self, function: HostFunction) -> Guard:
        """The guard on entry to a function: the weakest among its call sites."""
        if function.name not in self._entered:
            self._entered[function.name] = Guard.DEVICE  # so that recursion decides nothing
            calls = [
                self.at(caller, block)
                for caller in self._program.callers.get(function.name, ())
                for block, _, statement in caller.statements()
                if statement.callee == function.name and caller is not function
            ]
            self._entered[function.name] = min(calls, default=Guard.PLAIN)
        return self._entered[function.name]

    def _spread(self, function: HostFunction) -> None:
        levels = self._levels.setdefault(function.name, {})
        regions = self._regions.setdefault(function.name, {})
        if given := self._given.get(function.name):
            _strengthen(levels, re.findall(r"([\w.$]+)\(D\)", function.text), given)
        before = None
        while before != (now := (dict(levels), dict(regions))):
            before = now
            for block, _, statement in function.statements():
                self._follow(function, block, statement)
            for number, each in function.blocks.items():
                if each.condition:
                    self._branch(function, number)

    def _level(self, function: HostFunction, expression: str) -> Guard:
        levels = self._levels[function.name]
        return max(
            (levels.get(name) or self._shared.get(name) or _by_name(name) for name in _names(expression)),
            default=Guard.PLAIN,
        )

    def _follow(self, function: HostFunction, block: int, statement: Statement) -> None:
        regions, callee = self._regions[function.name], statement.callee
        level, changed = self._level(function, statement.value), list(_names(statement.target))
        if _QUERY.search(callee):
            level, changed = Guard.DEVICE, list(_names(statement.arguments[0] if statement.value else ""))
        elif callee in self._querying:
            level = Guard.DEVICE
            changed += [name for each in statement.arguments if each[0] == "&" for name in _names(each)]
            if callee in self._gates:
                _strengthen(regions, self._flows(function).after(block) | {block}, Guard.DEVICE)
        elif callee in self._program.functions:
            _strengthen(self._given, [callee], level)
        elif _USERS_FUNCTION.match(callee):
            level = max(level, Guard.UNSEEN)
        elif callee:
            level = Guard.PLAIN if callee.startswith(("cuda", "__warpgauge")) else level
        elif statement.value.startswith("PHI"):
            sources = map(int, re.findall(r"\((\d+)\)[,>]", statement.value))
            chosen_by = (
                max(
                    regions.get(source, Guard.PLAIN), self._level(function, function.blocks[source].condition)
                )
                for source in sources
                if source in function.blocks
            )
            level = max([level, *(each for each in chosen_by if each > regions.get(block, Guard.PLAIN))])
        elif changed and not _TEMPORARY.fullmatch(changed[-1]) and statement.value in ("0", "1"):
            level = regions.get(block, Guard.PLAIN)  # a flag
        if level and changed:
            _strengthen(self._levels[function.name], changed, level)
            _strengthen(self._shared, (name for name in changed if not _TEMPORARY.fullmatch(name)), level)

    def _branch(self, function: HostFunction, number: int) -> None:
        block, flow = function.blocks[number], self._flows(function)
        level = self._level(function, block.condition)
        tests_opt_in = flow.opt_in_results.intersection(_names(block.condition))
        if not level and not tests_opt_in:
            return
        gives_up = not all(map(flow.returns, block.successors))
        if level == Guard.DEVICE and gives_up and _REQUIREMENT.search(block.condition):
            self._gates.add(function.name)
        # A cudaFuncSetAttribute with a fallback on failure is a device query; a plain error check is not.
        if tests_opt_in and not gives_up:
            level = Guard.DEVICE
        if level:
            _strengthen(self._regions[function.name], flow.controlled_by(number), level)


class _Flow:
    """The control flow of one function."""

    def __init__(self, function: HostFunction) -> None:
        self._blocks = function.blocks
        self._postdominators: dict[int, int] = {}
        self.opt_in_results = {
            each.target for _, _, each in function.statements() if "FuncSetAttribute" in each.callee
        }

    def after(self, number: int, stops: int = 0) -> set[int]:
        """The blocks that can follow, up to those whose bits are in `stops`."""
        found, waiting = set[int](), [number]
        while waiting:
            successors = self._blocks[waiting.pop()].successors
            new = {each for each in successors if each in self._blocks and not stops >> each & 1} - found
            found |= new
            waiting += new
        return found

    def returns(self, number: int) -> bool:
        return number in self._blocks and any(
            self._blocks[each].returns for each in {number, *self.after(number)}
        )

    def controlled_by(self, branch: int) -> set[int]:
        """The blocks between a branch and the first block that all its paths reach (its postdominator)."""
        sets = self._postdominators
        if not sets:
            sets.update(dict.fromkeys(self._blocks, -1))
            before = None
            while before != sets:
                before = dict(sets)
                for number, block in reversed(self._blocks.items()):
                    common = -1 if block.successors else 0
                    for successor in block.successors:
                        common &= sets.get(successor, 0)
                    sets[number] = common | 1 << number
        return self.after(branch, max(sets[branch], 0) & ~(1 << branch))


def _strengthen(levels: dict[Key, Guard], keys: Iterable[Key], level: Guard) -> None:
    for key in keys:
        if level > levels.get(key, Guard.PLAIN):
            levels[key] = level


@lru_cache(maxsize=65536)
def _names(expression: str) -> tuple[str, ...]:
    return tuple(names_in(expression))


@lru_cache(maxsize=65536)
def _by_name(name: str) -> Guard:
    """Guess from its name whether a variable holds a device property that another file queried."""
    return Guard.DEVICE if not name.startswith("_Z") and _PROPERTY.search(name) else Guard.PLAIN
