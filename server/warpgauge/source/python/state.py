"""The state of a walk through a Python program, and how the two sides of an unknown test are joined."""

from __future__ import annotations

import ast
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from warpgauge.model import Location
from warpgauge.model.embedded import FILE_STRIDE, Origin, UnknownText
from warpgauge.source.python.assumptions import Assumed, assumptions_in
from warpgauge.source.python.values import (
    Compiled,
    External,
    Function,
    Gap,
    Instance,
    KernelOf,
    Names,
    Scope,
    Unknown,
)
from warpgauge.source.text import Lines, Span

Read = Callable[[str], str | None]  # a file's text, if it has one
Container = dict[Any, Any] | list[Any]
_Journal = dict[int, tuple[Container, Container]]  # each container that was changed, and a copy from before
# Past the first, loops are no longer unrolled nor calls followed. Past the second, the walk ends.
_STEPS_IN_FULL, _MOST_STEPS = 40_000, 400_000
_OBJECTS = (External, Compiled, KernelOf, Function, Instance)


class TooLong(Exception):
    pass


@dataclass(frozen=True)
class File:
    path: str
    text: str
    base: Origin

    @cached_property
    def lines(self) -> Lines:
        return Lines(self.text)

    @cached_property
    def assumptions(self) -> list[Assumed]:
        return assumptions_in(self.path, self.text)[0]

    def span(self, node: ast.expr) -> Span:
        def offset(line: int, utf8_column: int) -> int:
            return self.lines.span(line).start + len(self.lines[line].encode()[:utf8_column].decode())

        end = offset(node.end_lineno or node.lineno, node.end_col_offset or 0)
        return Span(offset(node.lineno, node.col_offset), end)

    def location(self, node: ast.expr) -> Location:
        return self.lines.location(self.path, self.span(node))


class State:
    def __init__(self, path: str, root: str, read: Read, forced: Mapping[str, Any]) -> None:
        self.path, self.root, self.read, self.forced = path, root, read, forced
        self.files: dict[str, File] = {}
        self.compiled: list[Compiled] = []
        self.unknown_texts: list[UnknownText] = []
        self.assumed: dict[str, Assumed] = {}  # those that were needed
        self.fields: dict[str, str] = {}
        self.guards = 0  # enclosing statements that ask the device, or expect an error
        self.of_the_device: set[str] = set()  # variables and functions that hold its answers
        self.imports = 0  # in progress
        self.steps = 0
        self.journals: list[_Journal] = []

    def value(self, node: ast.expr, scope: Scope) -> Any:
        raise NotImplementedError

    def file(self, path: str) -> File | None:
        if path not in self.files and (text := self.read(path)) is not None:
            self.files[path] = File(path, text, len(self.files) * FILE_STRIDE)
        return self.files.get(path)

    def spend(self, steps: int = 1) -> None:
        self.steps += steps
        if self.steps > _MOST_STEPS:
            raise TooLong

    @property
    def is_hurried(self) -> bool:
        return self.steps > _STEPS_IN_FULL

    def supplied(self, name: str, unknown: Any, line: int, scope: Scope) -> Any:
        """What the nearest `assume` above gives the name, else one below."""
        files = (self.files[scope.path], self.files[self.path])
        named = next(filter(None, ([a for a in each.assumptions if a.name == name] for each in files)), None)
        if not named:
            return unknown
        self.assumed[name] = min(named, key=lambda each: (each.line > line, abs(each.line - line)))
        return self.assumed[name].value

    def unset(self, name: str) -> Any:
        """None in a kernel's text stands for a value that a caller will give."""
        return self.supplied(name, Unknown((name,) * bool(name)), 0, Scope(self.path))

    def changing(self, container: Container) -> None:
        for journal in self.journals:
            if id(container) not in journal:
                journal[id(container)] = container, container.copy()

    def store(self, container: Container, key: Any, value: Any) -> None:
        self.changing(container)
        container[key] = value

    def either(self, test: Unknown, *sides: Callable[[], bool]) -> bool:
        """Walks each side from the same state, and keeps what they agree on. A side says if it goes on."""
        before: _Journal = {}
        outcomes: list[dict[int, Container]] = []
        for side in sides:
            journal: _Journal = {}
            self.journals.append(journal)
            try:
                goes_on = side()
            finally:
                self.journals.pop()
            outcomes += [{key: now.copy() for key, (now, _) in journal.items()}] * goes_on
            for now, old in journal.values():
                _become(now, old)
            before |= journal
        for key, (now, old) in before.items():
            self.spend(len(old) // 50)
            _become(
                now, _agreed([each.get(key, old) for each in outcomes] or [old], test, isinstance(now, Names))
            )
        return bool(outcomes)


def _become(container: Any, other: Any) -> None:
    container.clear()
    container.update(other) if isinstance(container, dict) else container.extend(other)


def _agreed(versions: list[Any], test: Unknown, are_names: bool) -> Any:
    if isinstance(versions[0], list):
        shortest = min(versions, key=len)
        if all(each == versions[0] for each in versions):
            return versions[0]
        is_start = all(each[: len(shortest)] == shortest for each in versions)
        return [*shortest * is_start, Gap(test.names, is_text=True)]
    keys = dict.fromkeys(key for each in versions for key in each)
    found = {key: common([each[key] for each in versions if key in each], test) for key in keys}
    # A kernel that is put in a dict on one side is a cache being filled. Other entries may be absent.
    doubtful = (key for key in keys if not are_names and not all(key in each for each in versions))
    if absent := [key for key in doubtful if not _holds_object(found[key])]:
        return {key: each for key, each in found.items() if key not in absent} | {test: test}
    return found


def _holds_object(value: Any) -> bool:
    return any(isinstance(each, _OBJECTS) for each in (value if isinstance(value, list | tuple) else [value]))


def common(values: list[Any], test: Unknown) -> Any:
    """None beside an object is how a failed import, or a kernel that is not yet compiled, is noted."""
    if any(isinstance(each, _OBJECTS) for each in values):
        values = [each for each in values if each is not None]
    if all(each is values[0] or each == values[0] for each in values):
        return values[0]
    return Unknown(test.names, is_text=any(isinstance(each, str) and "\n" in each for each in values))
