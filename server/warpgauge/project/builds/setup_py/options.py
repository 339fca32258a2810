"""Finds the environment variables and arguments that make a script build further files."""

from __future__ import annotations

import ast
import re
from collections import deque
from collections.abc import Iterator
from itertools import combinations

from warpgauge.model import Location
from warpgauge.project.builds.commands import BuildCommand, Unknown
from warpgauge.project.builds.setup_py.exploration import Build, explore, run_once
from warpgauge.project.builds.setup_py.language.values import Place
from warpgauge.project.builds.setup_py.world import World

_MOST_OPTIONS = 3
_NOT_A_SWITCH = re.compile(
    r".*(?:_HOME|PATH|_DIR|_ROOT|_PREFIX|FLAGS|_JOBS|_THREADS|VERSION|_ARCH_LIST)|CC|CXX"
)


def optional_commands(world: World, default: Build) -> Build:
    """Tries each option alone, then with those that it brings up, then in pairs, while the steps last."""
    found: dict[str, list[BuildCommand]] = {}
    singles = list(_settings(world, default.options))
    pairs = (pair for pair in combinations(singles, 2) if len({each.partition("=")[0] for each in pair}) == 2)
    waiting: deque[tuple[str, ...]] = deque((each,) for each in singles)
    while options := (waiting.popleft() if waiting else next(pairs, None)):
        world.skips_optional_imports = False
        outcome = run_once(world, options)
        if isinstance(outcome, Place):
            if waiting:
                return Build(found, Unknown(Location(world.script, 1), "has too many options to try"))
            break
        if outcome.commands.keys() - found.keys() - default.commands.keys():
            found = explore(world, options).commands | found
        if len(options) < _MOST_OPTIONS:
            new = {name: place for name, place in outcome.options.items() if name not in default.options}
            waiting += ((*options, each) for each in _settings(world, new))
    return Build(found)


def _settings(world: World, asked: dict[str, Place]) -> Iterator[str]:
    for name, place in asked.items():
        if name.startswith("-"):
            yield name
        elif not _NOT_A_SWITCH.fullmatch(name):
            yield from (f"{name}={value}" for value in _values_for(world, place))


def _values_for(world: World, asked: Place) -> list[str]:
    """What the line that asks compares the variable with, then the opposite of its default."""
    lines = (world.text(asked.path) or "").split("\n")
    line = "".join(lines[asked.location.line - 1 : getattr(asked.node, "end_lineno", None)])
    own = {each.value for each in ast.walk(asked.node) if isinstance(each, ast.Constant)}
    words = [
        word for word in re.findall(r"""(?:==|!=|\bin\b)[ ([{]*["'](\w{1,12})["']""", line) if word not in own
    ]
    opposite = ["0"] if own & {"1", 1} else ["FALSE"] if "TRUE" in own else []
    return list(dict.fromkeys([*words[:3], *(opposite or ["1"])]))
