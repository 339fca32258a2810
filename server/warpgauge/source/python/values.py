"""The values of a Python program. Numbers, strings and containers are Python's own; these are the others."""

from __future__ import annotations

import ast
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import takewhile
from pathlib import PurePosixPath
from typing import Any

from warpgauge.model.embedded import Embedded, PythonLaunch

MOST_ITEMS, _MOST_LOOKED_AT = 4096, 20_000


@dataclass(frozen=True)
class Unknown:
    """What only a run can tell, with the names that `assume` could supply."""

    names: tuple[str, ...]
    is_text: bool = False  # known but for those values, so it is never named after its own variable


class Gap(Unknown):
    """In a list, any number of items, so the positions from here on are not known."""


def before_gap(items: Sequence[Any]) -> Sequence[Any]:
    return list(takewhile(lambda each: not isinstance(each, Gap), items))


@dataclass(frozen=True)
class External:
    """Something from outside the project, by its dotted name."""

    name: str

    @property
    def last(self) -> str:
        return self.name.rpartition(".")[2]


@dataclass(eq=False)
class EnumMember:
    owner: str
    name: str
    value: Any

    def __str__(self) -> str:
        return f"{self.owner}.{self.name}"


_PLAIN = str | int | float | range | slice | PurePosixPath | EnumMember | None


class Names(dict[str, Any]):
    """Variables or attributes. Unlike a key of the program's own dicts, one that is read must be there."""


@dataclass(eq=False)
class Scope:
    path: str
    names: dict[str, Any] = field(default_factory=Names)
    parent: Scope | None = None
    outer_names: set[str] = field(default_factory=set)  # by `global` and `nonlocal`

    def holder(self, name: str) -> Scope | None:
        if name in self.names and name not in self.outer_names:
            return self
        return self.parent.holder(name) if self.parent else None

    @property
    def module(self) -> Scope:
        return self.parent.module if self.parent else self


@dataclass(eq=False)
class Function:
    node: ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda
    scope: Scope
    defaults: dict[str, Any]
    decorators: tuple[str, ...] = ()
    owner: Instance | None = None  # its class


@dataclass(eq=False)
class Instance:
    """An object, a class, or the options that were given to a library's class."""

    names: dict[str, Any] = field(default_factory=Names)
    bases: tuple[Instance, ...] = ()  # of an object, its class
    kind: str = "object"

    def lineage(self) -> Iterator[Instance]:
        yield self
        for base in self.bases:
            yield from base.lineage()


@dataclass(frozen=True)
class Method:
    receiver: Any
    name: str
    function: Function | None = None


@dataclass(frozen=True)
class ProjectModule:
    path: str  # of its file, which for a package is __init__.py and need not exist


@dataclass(eq=False)
class Compiled:
    """What a library makes of a text."""

    code: Embedded
    fields: dict[str, str]  # as they were when it was made
    is_cooperative: bool | None = False
    is_imported: bool = False  # made while another file was imported
    launches: list[PythonLaunch] = field(default_factory=list)
    opt_ins: list[tuple[str, int | None]] = field(default_factory=list)


@dataclass(frozen=True)
class KernelOf:
    module: Compiled
    name: str


def unknown_in(value: Any) -> Unknown | None:
    """Set unless the value is plain data, all of it known, and not too much to look through."""
    if isinstance(value, Unknown):
        return value
    waiting, found, count = [value], [], 0
    while waiting:
        if isinstance(part := waiting.pop(), list | tuple | dict):
            if (count := count + len(part)) > _MOST_LOOKED_AT:
                return Unknown(())
            waiting += reversed([*part, *part.values()] if isinstance(part, dict) else part)
        elif not isinstance(part, _PLAIN):
            found.append(
                (part.name,)
                if isinstance(part, External)
                else part.names
                if isinstance(part, Unknown)
                else ()
            )
    return Unknown(tuple(dict.fromkeys(name for each in found for name in each))) if found else None


def is_listed(value: Any) -> bool:
    return isinstance(value, list | tuple | dict | str | range) and len(value) <= MOST_ITEMS


def has_gap(items: Any) -> bool:
    return any(isinstance(each, Unknown if isinstance(items, dict) else Gap) for each in items)


def unpacked(value: Any) -> list[Any]:
    """What `*value` adds."""
    if not is_listed(value):
        return [Gap((unknown_in(value) or Unknown(())).names)]
    return (
        [Gap(k.names) if isinstance(k, Unknown) else k for k in value]
        if isinstance(value, dict)
        else [*value]
    )


def spread(value: Any) -> dict[Any, Any]:
    """What `**value` adds. An unknown key stands for any others."""
    return value if isinstance(value, dict) else dict.fromkeys([unknown := unknown_in(value)], unknown)
