"""Runs every path through a script, and joins their commands into the likeliest, with its unknowns."""

from __future__ import annotations

from collections import deque
from dataclasses import dataclass, field, replace

from warpgauge.project.builds.commands import BuildCommand, Unknown
from warpgauge.project.builds.setup_py.bearing import difference
from warpgauge.project.builds.setup_py.language.interpreter import Interpreter
from warpgauge.project.builds.setup_py.language.run import Outcome
from warpgauge.project.builds.setup_py.language.values import Place, TooMuch
from warpgauge.project.builds.setup_py.world import World

_STEPS_TO_START = 100
_WORDS_PER_STEP = 4


@dataclass
class Build:
    commands: dict[str, list[BuildCommand]] = field(default_factory=dict)
    obstacle: Unknown | None = None
    options: dict[str, Place] = field(default_factory=dict)


def run_once(world: World, options: tuple[str, ...], turns: frozenset[int] = frozenset()) -> Outcome | Place:
    """The outcome, or the place at which the run had to be given up."""
    run = Interpreter(world, options, turns)
    try:
        run.spend(_STEPS_TO_START)
        return run.run_script()
    except (TooMuch, RecursionError, MemoryError, OverflowError):
        return run.place


def explore(world: World, options: tuple[str, ...] = ()) -> Build:
    build = Build()
    everywhere: list[Unknown] = []
    # Paths with fewer unlikely turns come first, so a file's first command is its likeliest.
    waiting: deque[tuple[frozenset[int], Place | None]] = deque([(frozenset(), None)])
    while waiting:
        turns, fork = waiting.popleft()
        outcome = run_once(world, options, turns)
        if isinstance(outcome, Place):
            where = fork or outcome
            what = (
                f"has too many paths to follow, from {where.quoted}" if fork else "takes too long to follow"
            )
            everywhere.append(Unknown(where.location, what))
            break
        build.options = outcome.options | build.options
        if not turns or (outcome.obstacle and not outcome.obstacle.what.startswith("stops")):
            build.obstacle = build.obstacle or outcome.obstacle
        build.obstacle = build.obstacle or next(iter(outcome.doubts), None)
        for source, commands in outcome.commands.items():
            known = build.commands.setdefault(source, commands)
            if fork and known is not commands:
                for index, (likely, other) in enumerate(zip(known, commands, strict=False)):
                    world.steps_left -= len(other.words) // _WORDS_PER_STEP
                    known[index] = _with(likely, [*other.unknowns, *difference(likely, other, fork)])
        first = max(turns, default=-1) + 1
        waiting += ((turns | {index}, outcome.forks[index]) for index in range(first, len(outcome.forks)))
    for commands in build.commands.values():
        commands[:] = [replace(_with(each, everywhere), needed_options=options) for each in commands]
    build.obstacle = build.obstacle or next(iter(everywhere), None)
    return build


def _with(command: BuildCommand, unknowns: list[Unknown]) -> BuildCommand:
    """A path that repeats an earlier one's difference adds nothing."""
    kept: dict[object, Unknown] = {}
    for each in (*command.unknowns, *unknowns):
        kept.setdefault(
            (each.macros, each.is_include_path) if each.what.startswith("chooses") else each, each
        )
    return replace(command, unknowns=tuple(kept.values()))
