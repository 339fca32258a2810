"""The values of a script. Strings, numbers and containers are Python's own; these are the others."""

from __future__ import annotations

import ast
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from warpgauge.model import Location

_LONGEST_QUOTE = 60


class Text(str):
    """A string that knows which line wrote it."""

    origin: Location


def written_at(text: str, origin: Location) -> Text:
    made = Text(text)
    made.origin = origin
    return made


@dataclass(frozen=True)
class Place:
    path: str
    node: ast.AST

    @property
    def location(self) -> Location:
        return Location(self.path, getattr(self.node, "lineno", 1))

    @property
    def quoted(self) -> str:
        code = ast.unparse(self.node).partition("\n")[0]
        return f"`{code[:_LONGEST_QUOTE]}…`" if len(code) > _LONGEST_QUOTE else f"`{code}`"


@dataclass(eq=False)
class Opaque:
    """A value that only running the script would tell."""

    place: Place
    prefix: str = ""  # how it starts, if it is a string


class Spread(Opaque):
    """In a container: any number of further items. The known ones beside it may have changed too."""


@dataclass(eq=False)
class External(Opaque):
    """Something imported from outside the project, for which there is no stand-in."""

    name: str = ""
    is_module: bool = False


class Stream(list[Any]):
    """An iterator, worked out in advance. Reading it empties it."""


@dataclass(eq=False)
class Builtin:
    """A stand-in for a function. Its first argument is the run."""

    function: Callable[..., Any]
    takes_unknowns: bool = False  # otherwise an unknown argument gives an unknown result
    kind: type | None = None  # what `isinstance` takes it for


def pure(function: Callable[..., Any], kind: type | None = None) -> Builtin:
    """For a function that touches nothing, and whose result is not much larger than its arguments."""
    return Builtin(lambda _, /, *values, **named: function(*values, **named), kind=kind)


def lenient(function: Callable[..., Any], kind: type | None = None) -> Builtin:
    """For a function that deals with unknown arguments itself."""
    return Builtin(function, takes_unknowns=True, kind=kind)


def constant(value: Any) -> Builtin:
    return Builtin(lambda *_, **__: value, takes_unknowns=True)


@dataclass(eq=False)
class Scope:
    path: str
    names: dict[Any, Any] = field(default_factory=dict)
    parent: Scope | None = None
    shared: dict[str, Scope] = field(default_factory=dict)  # by `global` and `nonlocal`
    is_class_body: bool = False
    method_of: tuple[Class, Any] | None = None  # what `super()` starts from
    yielded: Stream | None = None

    def holder(self, name: str) -> Scope | None:
        scope: Scope | None = self.shared.get(name, self)
        while scope and name not in scope.names:
            scope = scope.parent
        return scope

    def assign(self, name: str, value: Any) -> None:
        self.shared.get(name, self).names[name] = value

    @property
    def module(self) -> Scope:
        return self.parent.module if self.parent else self


@dataclass(eq=False)
class Function:
    node: ast.FunctionDef | ast.Lambda
    scope: Scope
    defaults: dict[str, Any]
    owner: Class | None = None
    binding: str = ""  # staticmethod, classmethod or property


@dataclass(eq=False)
class Bound:
    function: Any
    receiver: Any


@dataclass(eq=False)
class Class:
    name: str
    bases: list[Any] = field(default_factory=list)
    names: dict[Any, Any] = field(default_factory=dict)
    place: Place | None = None  # None for a stand-in

    def lineage(self) -> list[Any]:
        """In the order that attributes are sought: a shared base comes after all that derive from it."""
        found = [each for base in self.bases for each in (base.lineage() if type(base) is Class else [base])]
        return [self, *reversed(dict.fromkeys(reversed(found)))]


@dataclass(eq=False)
class Instance:
    """An object, or with no class a module or a record."""

    names: dict[Any, Any]
    of: Class | None = None
    is_partial: bool = False  # a stand-in, whose other attributes are unknown
    is_falsy: bool = False


@dataclass(eq=False)
class Super:
    after: Class
    receiver: Any


class Raised(Exception):
    """The script's exception. `kind` is None where it may be any."""

    def __init__(self, kind: Any, place: Place) -> None:
        self.kind, self.place = kind, place


class TooMuch(Exception):
    """A bound on steps, depth or size was passed."""


class NotModelled(Exception):
    """A stand-in does not cover this use, so the result is unknown."""
