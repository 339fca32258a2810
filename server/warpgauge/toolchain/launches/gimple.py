"""Parses GCC's GIMPLE dumps: functions as basic blocks, and which functions are reachable."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from warpgauge.source.text import Span, split_at_commas

_FUNCTION = re.compile(r"^;; Function .* \(\*?([^\s,()]+), funcdef_no=", re.MULTILINE)
_BLOCK = re.compile(r"^;; +basic block (\d{1,9}),.*$", re.MULTILINE)
_STRING = re.compile(r'"(?:[^"\\\n]|\\.)*"')
_CALL = re.compile(r"(?:(.+?) =(?:\{v\})? )?\*?([\w$.]+(?:\(D\))?) \((.*)\);")
_CALLEE = re.compile(r"[ *]([A-Za-z_$][\w$.]*) \(")
_OPERAND = re.compile(r"[ (<]([A-Za-z_$][\w$]*+)(?! \()")
_ASSIGNMENT = re.compile(r"(?:# )?(.+?) =(?:\{v\})? (.*)")
_GOTO = re.compile(r"goto <bb (\d{1,9})>")
_SYMBOL = re.compile(r"^\*?([^\s/]+)/\d+ \(.*\n((?:  .*\n)+)", re.MULTILINE)
_TYPES = re.compile(r"MEM(?: <[^\n]*?>(?= \[))?|\([^()]*\*[^()]*\)|\([\w ]+\) ")
_NAME = re.compile(r"[A-Za-z_$][\w$]*(?:\.\d+(?:_\d+)?)?")


@dataclass(frozen=True)
class Statement:
    target: str = ""  # what it assigns to
    value: str = ""  # of an assignment, or the arguments of a call
    callee: str = ""

    @property
    def arguments(self) -> list[str]:
        return [span.of(self.value) for span in split_at_commas(self.value, Span(0, len(self.value)))]


@dataclass(frozen=True)
class BasicBlock:
    statements: tuple[Statement, ...]
    condition: str  # of the `if` or `switch` that ends it
    successors: tuple[int, ...]  # without exception edges
    returns: bool


class HostFunction:
    """Most functions of a dump are the library's, so a body is parsed only when it is asked for."""

    def __init__(self, name: str, text: str) -> None:
        self.name, self.text = name, text

    @cached_property
    def callees(self) -> frozenset[str]:
        return frozenset(_CALLEE.findall(self.text, max(0, self.text.find("\n{"))))

    @property
    def operands(self) -> list[str]:
        """The names that it uses other than by calling them."""
        return _OPERAND.findall(self.text)

    @cached_property
    def blocks(self) -> dict[int, BasicBlock]:
        _, *parts = _BLOCK.split(_STRING.sub('""', self.text))
        numbers = [int(number) for number in parts[::2]]
        return {
            number: _block(text, following)
            for number, text, following in zip(numbers, parts[1::2], [*numbers[1:], None], strict=False)
        }

    def statements(self) -> Iterator[tuple[int, int, Statement]]:
        """Each statement, with the number of its block and its index in that block."""
        for number, block in self.blocks.items():
            for index, statement in enumerate(block.statements):
                yield number, index, statement


def _block(text: str, following: int | None) -> BasicBlock:
    body, _, after = text.partition(";;    succ:")
    listed = [int(number) for number in re.findall(r"(?:^|;;) +(\d{1,9})\b", after)]
    statements, condition = [], ""
    for line in map(str.strip, body.split("\n")):
        if line.startswith(("if (", "switch (")):
            condition = line[line.index("(") :].partition(" <default")[0]
        elif line.startswith((";;", "//", "# DEBUG")) or "{CLOBBER" in line:
            continue
        elif call := _CALL.match(line):
            statements.append(Statement(call[1] or "", call[3], call[2]))
        elif assignment := _ASSIGNMENT.match(line):
            statements.append(Statement(assignment[1], assignment[2].rstrip(";")))
        elif line.startswith("return "):
            statements.append(Statement("", line[7:].rstrip(";")))
    normal = {int(number) for number in _GOTO.findall(body)}
    successors = tuple(n for n in listed if condition or (n in normal if normal else n == following))
    return BasicBlock(tuple(statements), condition, successors, "EXIT" in after)


def names_in(expression: str) -> list[str]:
    """The names of variables, fields and functions in an expression, without types."""
    return _NAME.findall(_TYPES.sub(" ", expression.replace("(D)", "")))


def constant(operand: str) -> int | None:
    return int(operand) if re.fullmatch(r"-?\d{1,20}", operand, re.ASCII) else None


class HostProgram:
    """`bodies` is the dump after early optimisation; `symbols` that of the symbol table before it."""

    def __init__(self, bodies: str, symbols: str) -> None:
        _, *parts = _FUNCTION.split(bodies)
        every = {name: HostFunction(name, text) for name, text in zip(parts[::2], parts[1::2], strict=True)}
        table = dict(_SYMBOL.findall(symbols))
        self.symbols = frozenset(name for name, entry in table.items() if "Type: function" in entry)
        self.address_taken = frozenset(name for name in self.symbols if "Address is taken" in table[name])
        variables = table.keys() - self.symbols
        self.in_tables = frozenset(
            name
            for name in self.symbols
            if variables.intersection(re.findall(r"(\S+)/\d+ \(addr\)", _field("Referring", table[name])))
        )
        self.functions: dict[str, HostFunction] = {}  # only the reachable functions
        waiting = [name for name in every if name not in table or _is_root(table[name])]
        while waiting:
            if (name := waiting.pop()) in every and name not in self.functions:
                self.functions[name] = every[name]
                waiting += every[name].callees

    @cached_property
    def callers(self) -> dict[str, list[HostFunction]]:
        callers: dict[str, list[HostFunction]] = {}
        for function in self.functions.values():
            for callee in function.callees:
                callers.setdefault(callee, []).append(function)
        return callers

    def leading_to(self, names: set[str]) -> set[str]:
        """The functions that call one of these, directly or not."""
        found, waiting = set[str](), list(names)
        while waiting:
            new = {caller.name for caller in self.callers.get(waiting.pop(), ())} - found
            found |= new
            waiting += new
        return found


def _field(name: str, entry: str) -> str:
    match = re.search(rf"^  {name}:(.*)", entry, re.MULTILINE)
    return match[1] if match else ""


def _is_root(entry: str) -> bool:
    """Whether a function is reachable other than by a call in this file, as an exported one is."""
    visibility = set(_field("Visibility", entry).split())
    is_exported = "public" in visibility and not visibility & {"comdat", "external"}
    is_kept = visibility & {"force_output", "forced_by_abi", "constructor", "destructor"}
    return bool(is_exported or is_kept or _field("Referring", entry).strip() or "static_constructor" in entry)
