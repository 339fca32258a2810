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
    build, world.skips_optional_imports = Build(), False
    everywhere: list[Unknown] = []
    unclear: list[tuple[Unknown, set[str]]] = []  # paths that may compile more than these files, in any way
    # Paths with fewer unlikely turns come first, so a file's first command is its likeliest.
    waiting: deque[tuple[frozenset[int], Place | None]] = deque([(frozenset(), None)])
    while waiting:
        turns, fork = waiting.popleft()
        steps_before = world.steps_left
        outcome = run_once(world, options, turns)
        if isinstance(outcome, Place):
            where = fork or outcome
            what = (
                f"has too many paths to follow, from {where.quoted}" if fork else "takes too long to follow"
            )
            everywhere.append(Unknown(where.location, what))
            break
        build.options = outcome.options | build.options
        if not turns or (outcome.obstacle and not outcome.has_failed):
            build.obstacle = build.obstacle or outcome.obstacle
        build.obstacle = build.obstacle or next(iter(outcome.doubts), None)
        if outcome.obstacle and not outcome.has_failed:
            unclear.append((outcome.obstacle, set(outcome.commands)))
        for source, commands in outcome.commands.items():
            known = build.commands.setdefault(source, commands)
            if fork and known is not commands:
                for index, (likely, other) in enumerate(zip(known, commands, strict=False)):
                    world.steps_left -= len(other.words) // _WORDS_PER_STEP
                    known[index] = _with(likely, [*other.unknowns, *difference(likely, other, fork)])
        steps_for_all = (steps_before - world.steps_left) << len(outcome.forks)
        if outcome.forks and not fork and steps_for_all > world.steps_left:
            world.skips_optional_imports = True
            waiting.append((turns, outcome.forks[0]))
            continue
        first = max(turns, default=-1) + 1
        waiting += ((turns | {index}, outcome.forks[index]) for index in range(first, len(outcome.forks)))
    for source, commands in build.commands.items():
        unknowns = [*everywhere, *(obstacle for obstacle, listed in unclear if source not in listed)]
        commands[:] = [replace(_with(each, unknowns), needed_options=options) for each in commands]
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
