"""The values of a Python program. Numbers, strings and containers are Python's own; these are the others."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import PurePosixPath
from typing import Any

from warpgauge.model.embedded import Embedded, PythonLaunch

_DEEPEST = 6


@dataclass(frozen=True)
class Unknown:
    """What only a run can tell, with the names that `assume` could supply."""

    names: tuple[str, ...]
    is_text: bool = False  # known but for those values, so it is never named after its own variable


@dataclass(frozen=True)
class External:
    """Something from outside the project, by its dotted name."""

    name: str

    @property
    def last(self) -> str:
        return self.name.rpartition(".")[2]


@dataclass(eq=False)
class Scope:
    path: str
    names: dict[str, Any] = field(default_factory=dict)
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
    decorators: tuple[str, ...] = ()
    owner: Instance | None = None  # its class


@dataclass(eq=False)
class Instance:
    """An object, a class, or the options that were given to a library's class."""

    names: dict[str, Any] = field(default_factory=dict)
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
    is_cooperative: bool | None = False
    is_imported: bool = False  # made while another file was imported
    launches: list[PythonLaunch] = field(default_factory=list)
    opt_ins: list[tuple[str, int | None]] = field(default_factory=list)


@dataclass(frozen=True)
class KernelOf:
    module: Compiled
    name: str


def unknown_in(value: Any, depth: int = 0) -> Unknown | None:
    """Set unless the value is plain data, all of it known."""
    if isinstance(value, Unknown):
        return value
    if isinstance(value, list | tuple | dict) and depth < _DEEPEST:
        parts = [*value, *value.values()] if isinstance(value, dict) else value
        found = [each for part in parts if (each := unknown_in(part, depth + 1))]
        return Unknown(tuple(dict.fromkeys(name for each in found for name in each.names))) if found else None
    if isinstance(value, str | int | float | range | slice | PurePosixPath | None):
        return None
    return Unknown((value.name,) if isinstance(value, External) else ())
