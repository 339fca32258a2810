"""The state of one path through a script, and the rules for what is not known."""

from __future__ import annotations

import ast
import os
from collections.abc import Iterator
from dataclasses import dataclass, field
from types import GeneratorType
from typing import TYPE_CHECKING, Any

from warpgauge.project.builds.commands import Unknown
from warpgauge.project.builds.setup_py.language.values import (
    Bound,
    Builtin,
    Class,
    External,
    Function,
    Instance,
    NotModelled,
    Opaque,
    Place,
    Raised,
    Scope,
    Spread,
    Stream,
    TooMuch,
)

if TYPE_CHECKING:
    from warpgauge.project.builds.commands import BuildCommand
    from warpgauge.project.builds.setup_py.world import World

LARGEST_VALUE = 1_000_000
_CHARACTERS_PER_STEP = 200
_OBJECTS = (Instance, Class, Function, Bound, Builtin)
# Changing one of these changes how every file is compiled.
BUILD_MACHINERY = ("torch.utils.cpp_extension", "setuptools.command.build_ext", "distutils", "<compiler>")
SETTING_CALLS = frozenset({"environ", "putenv", "chdir", "setup", "cpp_extension"})


class Environment(dict[Any, Any]):
    """`os.environ`. The names that are looked up in it are the build's options."""


class Arguments(list[Any]):
    """`sys.argv`."""


@dataclass
class Outcome:
    commands: dict[str, list[BuildCommand]] = field(default_factory=dict)  # by canonical source
    doubts: list[Unknown] = field(default_factory=list)  # these reach every later command
    obstacle: Unknown | None = None  # why it may compile other files too
    has_failed: bool = False
    is_set_up: bool = False  # it called `setup`
    forks: list[Place] = field(default_factory=list)  # each unknown condition that was met, in order
    options: dict[str, Place] = field(default_factory=dict)  # the variables and arguments asked for


class Run:
    def __init__(self, world: World, options: tuple[str, ...], turns: frozenset[int]) -> None:
        """`turns` numbers the forks at which to take the less likely way."""
        self.world, self._turns = world, turns
        self.outcome = Outcome()
        self.folder: str = os.path.dirname(world.script)
        self.environment = Environment(os.environ)
        self.environment.update(each.partition("=")[::2] for each in options if not each.startswith("-"))
        self.arguments = Arguments(["setup.py", "build_ext", *(e for e in options if e.startswith("-"))])
        self.search_path: list[Any] = [self.folder]
        self.externals: dict[str, Any] = {}  # by dotted name, as this run has got or set them
        self.written: set[str] = set()
        self.fetches_submodules = False
        self.building: tuple[dict[Any, Any], dict[Any, Any]] | None = None  # an extension, and its command
        self.path = world.script
        self.node: ast.AST = ast.Pass()
        self.open_tries = 0
        self.answers: dict[Any, Any] = {}  # to unknown questions, so that asking again does not fork again
        self._truths: dict[Opaque, bool] = {}

    def call(self, callee: Any, /, *values: Any, **named: Any) -> Any:
        raise NotImplementedError

    def attribute(self, value: Any, name: str) -> Any:
        raise NotImplementedError

    def set_attribute(self, target: Any, name: str, value: Any) -> None:
        raise NotImplementedError

    def run_text(self, text: str, scope: Scope) -> None:
        raise NotImplementedError

    @property
    def place(self) -> Place:
        return Place(self.path, self.node)

    def spend(self, steps: int = 1) -> None:
        self.world.steps_left -= steps
        if self.world.steps_left < 0:
            raise TooMuch

    def make_room(self, size: int) -> None:
        if size > LARGEST_VALUE:
            raise TooMuch
        self.spend(max(size, 0) // _CHARACTERS_PER_STEP)

    def error(self, kind: type[BaseException]) -> Raised:
        return Raised(kind, self.place)

    def doubt(self, what: str, place: Place | None = None) -> None:
        """`what` holds {} for the code."""
        place = place or self.place
        self.outcome.doubts.append(Unknown(place.location, what.format(place.quoted)))

    def fork(self, likely: bool, place: Place) -> bool:
        self.outcome.forks.append(place)
        return likely != (len(self.outcome.forks) - 1 in self._turns)

    def may_raise(self) -> None:
        """Outside a `try` the build would fail, and then there is nothing to compare."""
        if self.open_tries and self.fork(False, self.place):
            raise Raised(None, self.place)

    def truth(self, value: Any, likely: bool = True) -> bool:
        if isinstance(value, list | tuple | set | dict) and type(value) is not Stream:
            value = spread_in(value) or value
        if isinstance(value, Opaque):
            if value.prefix and type(value) is Opaque:
                return True
            if value not in self._truths:
                is_module = isinstance(value, External) and value.is_module
                self._truths[value] = is_module or self.fork(likely, value.place)
            return self._truths[value]
        return not value.is_falsy if isinstance(value, Instance) else type(value) is Stream or bool(value)

    def unknown_in(self, value: Any) -> Opaque | None:
        """What keeps Python's own operations from taking the value. This also charges for its size."""
        self.spend(1 + len(value) // _CHARACTERS_PER_STEP if isinstance(value, str | bytes) else 1)
        if isinstance(value, Opaque):
            return Opaque(value.place)
        if isinstance(value, _OBJECTS):
            return Opaque(self.place)
        if isinstance(value, range):
            self.spend(len(value))
        elif isinstance(value, list | tuple | set | frozenset | dict):
            for each in value.items() if isinstance(value, dict) else value:
                if found := self.unknown_in(each):
                    return found
        return None

    def items(self, value: Any) -> list[Any]:
        """What iterating gives. A `Spread` stands for those that are not known."""
        if isinstance(value, Instance) and "<lines>" in value.names:
            value = value.names["<lines>"]
        if isinstance(value, GeneratorType):  # `os.walk`, which charges as it goes
            return list(value)
        if isinstance(value, (Opaque, *_OBJECTS)):
            self.spoil(value)
            return [Spread(value.place if isinstance(value, Opaque) else self.place)]
        if not isinstance(value, list | tuple | set | frozenset | dict | str | bytes | range):
            raise NotModelled
        self.spend(len(value))
        found = sorted(value, key=_order) if isinstance(value, set | frozenset) else list(value)
        if type(value) is Stream:
            value.clear()
        return found

    def unknown_call(self, *reached: Any) -> Opaque:
        self.spoil(*reached)
        self.may_raise()
        return Opaque(self.place)

    def spoil(self, *values: Any) -> None:
        """Code that is not followed has got hold of these, and may have changed all that they lead to."""
        waiting, seen = list(values), {}
        while waiting:
            value = waiting.pop()
            self.spend()
            if id(value) not in seen:
                seen[id(value)] = value
                waiting.extend(self._spoiled(value))

    def _spoiled(self, value: Any) -> Iterator[Any]:
        if isinstance(value, list | tuple | set):
            yield from list(value)
            if not isinstance(value, tuple):
                (value.append if isinstance(value, list) else value.add)(Spread(self.place))
        elif isinstance(value, dict):
            yield from list(value.values())
            for key, each in value.items():
                if isinstance(each, str | int | tuple) and not (
                    isinstance(key, str) and key.startswith(("__", "<"))
                ):
                    value[key] = Opaque(self.place)
            value[Spread(self.place)] = Opaque(self.place)
        elif isinstance(value, Instance) or (isinstance(value, Class) and value.place):
            yield value.names
            yield from [value.of] if isinstance(value, Instance) else value.bases
        elif isinstance(value, Bound):
            yield from (value.function, value.receiver)
        elif isinstance(value, External) and value.name.startswith("<compiler>"):
            self.doubt("hands the compiler to {}")
        elif isinstance(value, Function):
            yield from value.defaults.values()
            yield from self._reached_by(value)

    def _reached_by(self, function: Function) -> Iterator[Any]:
        for node in ast.walk(function.node):
            self.spend()
            if isinstance(node, ast.Global | ast.Nonlocal):
                for name in node.names:
                    (function.scope.holder(name) or function.scope.module).names[name] = Opaque(self.place)
            elif isinstance(node, ast.Name) and (holder := function.scope.holder(node.id)):
                yield holder.names[node.id]
            if getattr(node, "attr", None) in SETTING_CALLS or getattr(node, "id", None) in SETTING_CALLS:
                self.doubt("may change the build through {}")


def _order(value: Any) -> tuple[str, Any]:
    """Python's order of a set changes from run to run. Ours must not."""
    return ("", value) if isinstance(value, int) else ("s", value if isinstance(value, str) else "")


def spread_in(container: Any) -> Spread | None:
    return next((each for each in container if type(each) is Spread), None)


def looked_up(names: dict[Any, Any], key: Any, default: Any) -> Any:
    """In a dict that may have been changed, only containers are kept: they carry that doubt themselves."""
    found = names.get(key, default)
    spread = spread_in(names)
    return Opaque(spread.place) if spread and not isinstance(found, list | dict | Instance) else found
