"""Finds a file's commands: in the default goal, else in another, else with options, else by a pattern."""

from __future__ import annotations

import os
import re
from dataclasses import replace

from warpgauge.base.paths import is_inside
from warpgauge.model import Location
from warpgauge.project.builds.commands import BuildCommand, Reading, Unknown
from warpgauge.project.builds.make.evaluation import Evaluation, evaluate
from warpgauge.project.builds.make.functions import stem_span
from warpgauge.project.builds.make.programs import Compile, Invocation, Obstacle, ordered
from warpgauge.project.builds.make.recipes import Event
from warpgauge.project.builds.make.rules import plain_name
from warpgauge.project.builds.make.text import Text
from warpgauge.project.builds.make.world import MAKEFILES
from warpgauge.project.builds.surroundings import Surroundings

_MOST_EVALUATIONS = 48  # fewer than are remembered
_MOST_STEPS = 100_000
_MOST_STEPS_FOR_OPTIONS = 30_000
_STEPS_TO_START = 800
_DEEPEST = 8
_MOST_OPTIONS = 3
_ABOUT_CUDA = re.compile(r"cuda|gpu|nvcc|nvidia|cublas|cudnn|nccl|\bsm|arch", re.IGNORECASE)
_PROGRAM = re.compile(r'\bmain\s*\(|#\s*include\s*"[^"]*\.cu"|PYBIND11_MODULE')
_ANY_FILE = re.compile(r'(?:[*"]|\$\w+|\$\{[^{}]*\})\.cu\b')
_ABOUT_THE_SYSTEM = re.compile(r"(?:HOST_|TARGET_)?OS\w*|UNAME\w*|MAKE\w*|CI|V|VERBOSE|DEBUG|dbg|\d+")


class _Search:
    def __init__(self, script: str, file: str, disk: Surroundings) -> None:
        self.script, self.file, self.disk = script, file, disk
        self.top = Invocation(os.path.dirname(script), (os.path.basename(script),))
        self.obstacles: list[Unknown] = []
        self.evaluated: dict[Invocation, Evaluation] = {}
        self.found: dict[Invocation, list[BuildCommand]] = {}
        self.steps = 0
        self.has_nearer_makefile = False
        folder = os.path.dirname(file)
        while folder != self.top.folder and is_inside(folder, self.top.folder):
            self.has_nearer_makefile |= any(disk.is_file(os.path.join(folder, name)) for name in MAKEFILES)
            folder = os.path.dirname(folder)

    def evaluation(self, invocation: Invocation) -> Evaluation:
        if invocation not in self.evaluated:
            is_spent = len(self.evaluated) >= _MOST_EVALUATIONS or self.steps > _MOST_STEPS
            if is_spent or invocation.level > _DEEPEST:
                if invocation.level:
                    self.obstacles.append(
                        Unknown(Location(self.script, 1), "starts make too often to follow")
                    )
                return Evaluation()
            found = self.disk.remembered(("make", invocation), lambda disk: evaluate(invocation, disk))
            self.evaluated[invocation] = found
            self.steps += found.steps + _STEPS_TO_START
        return self.evaluated[invocation]

    def commands_in(self, events: tuple[Event, ...]) -> list[BuildCommand]:
        commands = []
        nested = [event for event in events if isinstance(event, Invocation)]
        for event in events:
            if isinstance(event, Compile) and self.file in event.sources:
                commands.append(event.command)
            elif isinstance(event, Obstacle) and (event.sources is None or self.file in event.sources):
                self.obstacles.append(event.unknown)
            elif isinstance(event, Invocation) and is_inside(self.file, event.folder):
                commands += self.by_default(event)
        # A make in another folder may reach over for the file.
        for event in nested:
            if not commands and not self.has_nearer_makefile and not is_inside(self.file, event.folder):
                commands += self.by_default(event)
        return commands

    def by_default(self, invocation: Invocation) -> list[BuildCommand]:
        if invocation not in self.found:
            commands = self.commands_in(self.evaluation(invocation).events)
            self.found[invocation] = list(dict.fromkeys(commands))
        return self.found[invocation]

    def by_other_goal(self, invocation: Invocation, of_objects: bool) -> list[BuildCommand]:
        evaluation = self.evaluation(replace(invocation, tries_other_goals=True))
        for goal, events in evaluation.other_goals:
            events = tuple(event for event in events if not self._is_a_chore(event))
            if goal.endswith(".o") == of_objects and (commands := self.commands_in(events)):
                if evaluation.reads_goals:
                    commands = self.by_default(replace(invocation, goals=(goal,)))
                if commands:
                    return _needing(commands, goal)
        return []

    def _is_a_chore(self, event: Event) -> bool:
        """Outside the default goal, a script that does not lead to the file is a test or a benchmark."""
        if not isinstance(event, Obstacle) or not event.script:
            return False
        name, text = event.script
        lists_files = name.endswith(".sh") and _ANY_FILE.search(text)
        return not lists_files and os.path.basename(self.file) not in text

    def by_any_goal(self, invocation: Invocation) -> list[BuildCommand]:
        return self.by_default(invocation) or self.by_other_goal(invocation, False)

    def by_options(self) -> list[BuildCommand]:
        """One option at a time. A further one is added only where the last opened new choices."""
        waiting: list[tuple[tuple[str, str], ...]] = [()]
        most_steps = self.steps + _MOST_STEPS_FOR_OPTIONS
        for chosen in waiting:
            before = self.evaluation(self._with(chosen))
            known = self.evaluation(self._with(chosen[:-1])).options if chosen else ()
            options = [
                option
                for option in before.options
                if option[0] not in dict(chosen) and not _ABOUT_THE_SYSTEM.fullmatch(option[0])
                if before.failure or option not in known
                if before.failure or not self.has_nearer_makefile or _ABOUT_CUDA.search(" ".join(option))
            ]
            said = before.failure.what if before.failure else ""
            options.sort(key=lambda each: (each[0] not in said, not _ABOUT_CUDA.search(" ".join(each))))
            for option in options:
                if self.steps > most_steps:
                    return []
                if self._works((*chosen, option)):
                    return self._best(chosen, [each for each in options if each[0] == option[0]])
                after = self.evaluation(self._with((*chosen, option)))
                has_moved = before.failure and after.failure != before.failure
                if len(chosen) + 1 < _MOST_OPTIONS and (
                    has_moved or set(after.options) - set(before.options)
                ):
                    waiting.append((*chosen, option))
        return []

    def by_name(self) -> list[BuildCommand]:
        """Where a variable chooses the source, as in `SRC = step_$(STEP).cu`."""
        top, name = self.evaluation(self.top), os.path.basename(self.file)
        sources = [each for event in top.events if isinstance(event, Compile) for each in event.sources]
        if len(sources) != 1 or os.path.dirname(sources[0]) != os.path.dirname(self.file):
            return []
        for variable, value in top.literals:
            before, found, after = os.path.basename(sources[0]).partition(value)
            span = stem_span(f"{before}%{after}", name)
            if found and span and (commands := self._works(((variable, name[span]),))):
                return commands
        return []

    def _with(self, options: tuple[tuple[str, str], ...]) -> Invocation:
        return replace(self.top, settings=_settings(options))

    def _works(self, options: tuple[tuple[str, str], ...]) -> list[BuildCommand]:
        invocation = self._with(options)
        commands = [] if self.evaluation(invocation).failure else self.by_any_goal(invocation)
        return _needing(commands, *map("=".join, options))

    def _best(self, chosen: tuple[tuple[str, str], ...], rivals: list[tuple[str, str]]) -> list[BuildCommand]:
        """Of the values of one option, the one for this GPU; marked if the others give other flags."""
        found = [commands for rival in rivals if (commands := self._works((*chosen, rival)))]
        spelled = [" ".join(word.text for word in commands[0].words) for commands in found]
        best = next((at for at, line in enumerate(spelled) if self.disk.machine.gpu_arch in line), 0)
        if len(set(spelled)) == 1:
            return found[best]
        failure = self.evaluation(self.top).failure
        where = failure.location if failure else Location(self.script, 1)
        return _doubted(found[best], Unknown(where, f"leaves `{rivals[0][0]}` to be chosen"))

    def by_pattern(self) -> list[BuildCommand]:
        """For a file that no goal is known to need, but that make can be asked to build."""
        top = self.evaluation(replace(self.top, tries_other_goals=True))
        name = os.path.relpath(self.file, self.top.folder)
        events = [*top.events, *(event for _, found in top.other_goals for event in found)]
        lists_sources = any(isinstance(event, Compile) for event in events) and not top.open_needs
        for target, need in top.patterns:
            span = stem_span(plain_name(need), name)
            # An object that a list of sources leaves out is rather of a file that another includes.
            if span is None or (lists_sources and os.path.splitext(target)[1] in (".o", ".obj", ".d")):
                continue
            goal = target.replace("%", name[span], 1)
            if commands := self.by_default(replace(self.top, goals=(goal,))):
                doubts = ordered(top.open_needs) if top.has_target_variables else ()
                return _doubted(commands, *doubts) if top.open_needs else _needing(commands, goal)
        return []


def _settings(options: tuple[tuple[str, str], ...]) -> tuple[Text, ...]:
    return tuple(Text("=".join(option)) for option in options)


def _needing(commands: list[BuildCommand], *options: str) -> list[BuildCommand]:
    return [replace(each, needed_options=(*options, *each.needed_options)) for each in commands]


def _doubted(commands: list[BuildCommand], *unknowns: Unknown) -> list[BuildCommand]:
    return [replace(each, unknowns=(*each.unknowns, *unknowns)) for each in commands]


def read(script: str, file: str, surroundings: Surroundings) -> Reading:
    search = _Search(script, file, surroundings)
    top = search.evaluation(search.top)
    commands = [] if top.failure else search.by_any_goal(search.top)
    obstacles = [*([top.failure] if top.failure else []), *search.obstacles, *ordered(top.open_needs)]
    commands = commands or search.by_options()
    # What only a pattern would build is left to a Makefile nearer to the file.
    if not commands and not search.has_nearer_makefile:
        commands = (
            search.by_any_goal(search.top) or search.by_other_goal(search.top, True) or search.by_pattern()
        )
        if not commands and _PROGRAM.search(surroundings.text(file) or ""):
            commands = search.by_name()
    if commands:
        return Reading(tuple(dict.fromkeys(commands)))
    return Reading(obstacle=next(iter(obstacles), None))
