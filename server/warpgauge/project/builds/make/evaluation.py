"""Evaluates one start of make, from its command line to the events of each goal."""

from __future__ import annotations

import os
import re
from dataclasses import dataclass

from warpgauge.model import Location
from warpgauge.project.builds.commands import Unknown
from warpgauge.project.builds.make import lines
from warpgauge.project.builds.make.assignments import Assignment, assign
from warpgauge.project.builds.make.expansion import Expander
from warpgauge.project.builds.make.makefile import Makefile
from warpgauge.project.builds.make.programs import Invocation, Obstacle, ordered
from warpgauge.project.builds.make.recipes import Event, Walk
from warpgauge.project.builds.make.text import ANY, EMPTY, SURE, Doubts, Guard, Text, TooMuch
from warpgauge.project.builds.make.variables import Variable, without_built_ins
from warpgauge.project.builds.make.world import MAKEFILES, World, path_of, spelled
from warpgauge.project.builds.surroundings import Surroundings

_SIDE_GOAL = re.compile(r"debug|dbg|prof|cov|san|ptx|sass|clean|dist|install", re.IGNORECASE)
_OF_AN_OUTER_MAKE = ("SHELL", "MAKEFLAGS", "MFLAGS", "MAKELEVEL", "MAKEOVERRIDES")


@dataclass(frozen=True)
class Evaluation:
    events: tuple[Event, ...] = ()  # of the goals that were asked for, else of the default
    other_goals: tuple[tuple[str, tuple[Event, ...]], ...] = ()
    failure: Unknown | None = None
    options: tuple[tuple[str, str], ...] = ()  # that its conditions test
    literals: tuple[tuple[str, str], ...] = ()  # the variables that it sets to one plain word
    patterns: tuple[tuple[str, str], ...] = ()  # the target and the first prerequisite of each pattern rule
    open_needs: Doubts = SURE
    has_target_variables: bool = False
    reads_goals: bool = False
    steps: int = 0


def evaluate(invocation: Invocation, disk: Surroundings) -> Evaluation:
    folder = invocation.folder
    files = invocation.files or [name for name in MAKEFILES if disk.is_file(path_of(folder, name))][:1]
    if not files or (disk.text(path_of(folder, files[0])) or "").startswith("# CMAKE generated file"):
        return Evaluation()
    world = World(disk, Location(path_of(folder, files[0]), 1))
    try:
        makefile = _started(invocation, world)
        for name in (*makefile.expander.environment.get("MAKEFILES", EMPTY).guess.split(), *files):
            makefile.include(name, name in files)
        _finish(makefile, invocation)
        return _walked(makefile, invocation)
    except (TooMuch, RecursionError):
        obstacle = Obstacle(Unknown(world.here, "takes too much work to evaluate"))
    except (OSError, ValueError):  # a name that the system refuses
        obstacle = Obstacle(Unknown(world.here, "cannot be evaluated"))
    return Evaluation((obstacle,), steps=world.steps)


def _started(invocation: Invocation, world: World) -> Makefile:
    if invocation.environment is None:
        environment = {name: Text(text) for name, text in os.environ.items() if name not in _OF_AN_OUTER_MAKE}
    else:
        environment = dict(invocation.environment)
    environment["PWD"] = (
        Text(spelled(invocation.folder)) if not invocation.level else environment.get("PWD", EMPTY)
    )
    expander = Expander(world, invocation.folder, environment)
    makefile = Makefile(expander)
    makefile.include_folders += invocation.include_folders
    if "R" in invocation.switches:
        expander.globals = without_built_ins(expander.globals)
    variables, origin = (
        expander.globals,
        "environment override" if "e" in invocation.switches else "environment",
    )
    for name, text in environment.items():
        doubts = text.emptiness_doubts()
        variables[name] = Variable(
            text, True, origin, is_likely=bool(text.guess) or not doubts, doubts=doubts
        )
    variables["CURDIR"] = Variable(Text(spelled(invocation.folder)))
    variables["MAKEFILE_LIST"] = Variable(EMPTY)
    variables["MAKELEVEL"] = Variable(Text(str(invocation.level)), origin="environment")
    if invocation.goals:
        variables["MAKECMDGOALS"] = Variable(Text(" ".join(invocation.goals)), origin="default")
    for setting in invocation.settings:
        if parts := lines.split_assignment(setting):
            guard = Guard(parts[0].doubts)
            assign(expander, variables, Assignment(parts[0].guess, *parts[1:], guard, "command line"))
    return makefile


def _finish(makefile: Makefile, invocation: Invocation) -> None:
    expander, rules = makefile.expander, makefile.rules
    flags = expander.value("MAKEFLAGS").guess.split()
    lacks_variables = "R" in invocation.switches or any(
        re.fullmatch(r"-\w*R\w*|.*-variables", f) for f in flags
    )
    lacks_rules = "r" in invocation.switches or any(
        re.fullmatch(r"-\w*r\w*|.*builtin-rules", f) for f in flags
    )
    if lacks_variables:
        expander.globals = without_built_ins(expander.globals)
    if any(re.match(r"[\w+:]+=|-e$|--environment|--eval", flag) for flag in flags):
        expander.open |= makefile.world.doubt(
            "sets variables in MAKEFLAGS", expander.value("MAKEFLAGS").origin
        )
    expander.note_shell()
    rules.finish(not lacks_rules and not lacks_variables)
    rules.search_paths += [("%", each) for each in expander.value("VPATH").guess.replace(":", " ").split()]
    for name, is_needed, doubts in makefile.missing:
        is_written = any(
            command == ANY or os.path.basename(name) in command
            for command, _ in makefile.world.unseen_effects
        )
        if is_needed or is_written or name in rules.explicit or rules.implicit(name, lambda r: r.needs)[0]:
            expander.open |= doubts


def _walked(makefile: Makefile, invocation: Invocation) -> Evaluation:
    expander, rules = makefile.expander, makefile.rules
    walk, default = Walk(makefile, invocation), expander.value(".DEFAULT_GOAL")
    has_target_variables = bool(makefile.target_scopes)
    doubts = makefile.goal_doubts | default.doubts if has_target_variables and not invocation.goals else SURE
    failure = ordered(expander.failures[0])[0] if expander.failures else None
    events = walk.events_of(list(invocation.goals) or default.guess.split(), doubts)
    events += tuple(Obstacle(each) for each in ordered(expander.open)[:1])
    others = []
    if invocation.tries_other_goals:
        needed = {
            name
            for target, found in rules.explicit.items()
            for rule in found
            for name in (
                rule.needs.guess.split() if target[0] != "." and not _SIDE_GOAL.search(target) else ()
            )
        }
        goals = [name for name in rules.explicit if not re.fullmatch(r"\.[A-Z_]+", name) and ANY not in name]
        goals.sort(key=lambda name: (bool(_SIDE_GOAL.search(name)), name in needed, name.endswith(".o")))
        others = [(goal, found) for goal in goals if (found := walk.events_of([goal]))]
    settable = {name for name, each in expander.globals.items() if each.origin not in ("file", "default")}
    computed = {name for name, each in expander.globals.items() if "$" in each.text.chars}
    return Evaluation(
        events,
        tuple(others),
        failure,
        tuple(each for each in makefile.options if each[0] not in settable | computed),
        tuple(
            (name, each.text.chars.strip())
            for name, each in expander.globals.items()
            if name not in settable and name.isidentifier() and re.fullmatch(r"[\w.-]+ *", each.text.chars)
        ),
        tuple((rule.target, need) for rule in rules.patterns for need in rule.needs.guess.split()[:1]),
        walk.open_needs,
        has_target_variables,
        "MAKECMDGOALS" in expander.names_read,
        makefile.world.steps,
    )
