"""One evaluation of a project with some options, and the commands that it gives each file."""

from __future__ import annotations

import os
import re
import threading
from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import partial

from warpgauge.model import Location
from warpgauge.project.builds.cmake.commands import languages
from warpgauge.project.builds.cmake.commands.properties import source_prefix
from warpgauge.project.builds.cmake.compile_line import Flags, compile_line
from warpgauge.project.builds.cmake.expressions import Usage
from warpgauge.project.builds.cmake.language import loops, scripts
from warpgauge.project.builds.cmake.language.branching import BAD_ARGUMENTS
from warpgauge.project.builds.cmake.language.interpreter import Interpreter
from warpgauge.project.builds.cmake.language.memory import Cause, Choice, Store, TooMuch
from warpgauge.project.builds.cmake.language.state import State
from warpgauge.project.builds.cmake.language.text import ANYTHING, SOME_PATH, absolute, is_on, is_open
from warpgauge.project.builds.cmake.marks import Effect, effect, without_open_words
from warpgauge.project.builds.cmake.origins import Origins
from warpgauge.project.builds.commands import BuildCommand, Unknown, Word
from warpgauge.project.builds.surroundings import Surroundings

_COMPILED = {
    "EXECUTABLE",
    "RULE",
    "WRAPPED",
    *(f"{kind}_LIBRARY" for kind in ("STATIC", "SHARED", "MODULE", "OBJECT")),
}
_SYSTEM_LIBRARY = re.compile(
    r"[-/].*|m|dl|rt|pthread|gomp|stdc\+\+\w*|cuda\w*|cu(?:blas|rand|fft|sparse|solver|dnn)\w*|nv[\w-]+"
)
# Packages whose targets carry more than folders: flags, or other versions of the toolkit's own headers.
_CARRY_FLAGS = re.compile(
    r"(?:kokkos|raja|rmm|raft|cudf|cccl|thrust|cub|libcudacxx|nvbench|matx|cuco|amrex)::", re.I
)
_HOST_LIBRARY = re.compile(
    r"(?:gtest|gmock|catch2|doctest|benchmark|fmt|spdlog|glfw|nlohmann|cli11|cxxopts)", re.I
)
_MOST_COMMANDS = 8


def _depends(cause: Cause) -> Unknown:
    return Unknown(cause.location, f"depends on {cause.what}")


class Build:
    def __init__(self, script: str, options: Mapping[str, str], surroundings: Surroundings) -> None:
        self.state = state = State(script, surroundings, options)
        interpreter = Interpreter(state, {**scripts.COMMANDS, **loops.COMMANDS})
        self.switches = interpreter.switches
        self.stopped: Unknown | None = None
        self._passes_sources = False
        self._lock = threading.Lock()
        self._commands: dict[str, tuple[BuildCommand, ...]] = {}
        # By a source's name: the targets that may have it, and its path as they spell it.
        self._sources: dict[str, dict[tuple[Store, str], None]] = {}
        try:
            languages.start(state)
            scripts.run_directory(interpreter)
            self._list_sources()
        except (TooMuch, RecursionError):
            self.stopped = Unknown(state.command.location, "takes too long to evaluate")
        self.steps = state.memory.steps
        state.memory.log.clear()

    def _list_sources(self) -> None:
        # Few projects pass sources on, and following links costs time.
        self._passes_sources = any("INTERFACE_SOURCES" in each.values for each in self.state.targets.values())
        for target in list(self.state.targets.values()):
            kind = target.values.get("TYPE")
            if not kind or not _COMPILED & {
                kind.text,
                *(text for texts in kind.others.values() for text in texts),
            }:
                continue
            for choice, paths in self.state.memory.explore(partial(self._sources_of, target), False):
                for path in paths:
                    self._sources.setdefault(os.path.basename(path), {})[target, path] = None
                    if is_open(os.path.basename(path)) and choice:
                        self.state.gaps.append(next(iter(choice)))

    def _sources_of(self, target: Store) -> list[str]:
        if self.state.memory.read(target, "TYPE") not in _COMPILED:
            return []
        try:
            usage = Usage(self.state, target)
            folder = usage.own("SOURCE_DIR")
            listed = usage.gathered("SOURCES") if self._passes_sources else usage.listed(target, "SOURCES")
        except BAD_ARGUMENTS:
            return [ANYTHING]
        return [absolute(path, folder) for path, _ in listed]

    def holders(self, file: str) -> list[tuple[Store, str]]:
        found = self._sources.get(os.path.basename(file), {})
        return [(target, path) for target, path in found if path == file or os.path.realpath(path) == file]

    def commands(self, file: str) -> tuple[BuildCommand, ...]:
        with self._lock:
            if file not in self._commands:
                self.state.memory.steps = 0
                self._commands[file] = () if self.stopped else self._commands_of(file)
            return self._commands[file]

    def _commands_of(self, file: str) -> tuple[BuildCommand, ...]:
        holders = sorted(self.holders(file), key=lambda pair: "EXCLUDE_FROM_ALL" in pair[0].values)
        made = [each for target, path in holders[:_MOST_COMMANDS] if (each := self._command(target, path))]
        likely = [(command, needs) for command, needs, is_likely in made if is_likely]
        unlikely = [(command, needs) for command, needs, is_likely in made if not is_likely]
        if not likely:
            return tuple(
                replace(command, unknowns=(*map(_depends, needs), *command.unknowns))
                for command, needs in unlikely
            )
        # Where a condition chooses among targets, the file may get another one's flags.
        rivals = [(command, needs) for command, needs, _ in made if needs]
        return tuple(
            replace(command, unknowns=(*command.unknowns, *self._against(command, needs, rivals)))
            for command, needs in likely
        )

    @staticmethod
    def _against(
        command: BuildCommand, needs: list[Cause], rivals: list[tuple[BuildCommand, list[Cause]]]
    ) -> Iterator[Unknown]:
        for rival, its_needs in rivals if needs else ():
            if rival is not command:
                texts = [[word.text for word in each.words] for each in (command, rival)]
                yield from _unknowns(_depends(its_needs[0]), effect(texts[0], texts[1], command.directory))

    def _line(self, target: Store, path: str) -> tuple[Flags, list[str], str] | None:
        """None where the target does not compile the file as CUDA."""
        memory = self.state.memory
        if path not in self._sources_of(target):
            return None
        try:
            usage = Usage(self.state, target)
            own, prefix = usage.directory.properties, source_prefix(path)
            if is_on(memory.read(own, prefix + "HEADER_FILE_ONLY")):
                return None
            if (kind := usage.own("TYPE")) not in ("RULE", "WRAPPED"):
                language = memory.read(own, prefix + "LANGUAGE") or ("CUDA" if path.endswith(".cu") else "")
                if language != "CUDA" or "CUDA" not in (
                    memory.read(self.state.globals, "ENABLED_LANGUAGES") or ""
                ):
                    return None
            folder = usage.own("SOURCE_DIR") if kind == "RULE" else self.state.build_folder
            return compile_line(usage, path), usage.strangers, folder
        except BAD_ARGUMENTS:
            return [(self.state.machine.nvcc, None), (ANYTHING, None)], [], self.state.build_folder

    def _command(self, target: Store, path: str) -> tuple[BuildCommand, list[Cause], bool] | None:
        """The command, the doubts that decide whether it is run at all, and whether it likely is."""
        outcomes = self.state.memory.explore(lambda: self._line(target, path), True)
        built = [(choice, line) for choice, line in outcomes if line]
        if not built:
            return None
        first, (flags, _, folder) = built[0]
        # A doubt that can only keep the file from being built says nothing about its flags.
        alone = [(next(iter(choice)), line) for choice, line in outcomes if len(choice) == 1]
        deciding = {cause for cause, line in alone if not line}
        idle = deciding - {cause for cause, line in alone if line}
        texts = [text for text, _ in flags]
        kept = without_open_words(texts)
        words = [texts[index] for index in kept]
        writer = target.values["TYPE"].writer
        here, origins = writer.location if writer else Location(self.state.command.path, 1), Origins()
        unknowns: list[Unknown] = []
        for index, (text, value) in enumerate(flags):
            if is_open(text):
                alone_with = [
                    texts[at]
                    for at in sorted({*kept, index, index - 1})
                    if at in kept or at == index or not is_open(texts[at])
                ]
                place = origins.of(text, value) or here
                unknowns += _unknowns(
                    Unknown(place, "takes a value that is not known"), effect(words, alone_with, folder)
                )
        explained: set[object] = set()
        for choice, (other, strangers, _) in built:
            if idle.isdisjoint(choice):
                unknowns += self._of_strangers(strangers, here)
                if choice is not first and (others := [text for text, _ in other]) != texts:
                    unknowns += _newly(choice, effect(texts, others, folder), explained)
        if self.state.failure:
            unknowns.append(Unknown(self.state.failure, "stops CMake with an error"))
        given = tuple(Word(texts[index], origins.of(*flags[index])) for index in kept)
        needs = list(first) or [cause for cause, _ in alone if cause in deciding]
        return BuildCommand(folder, given, tuple(dict.fromkeys(unknowns))), needs, not first

    def _of_strangers(self, names: list[str], here: Location) -> Iterator[Unknown]:
        """For what a target links that no script here defines."""
        state = self.state
        for name in names:
            package = state.packages.get(name.partition("::")[0].upper())
            if ANYTHING in name:
                yield Unknown(here, "links a library whose name is not known")
            elif SOME_PATH in name or ("::" in name and (package or not state.subprojects)):
                what = (
                    f"links `{name}`, an installed package" if "::" in name else "links an installed package"
                )
                yield Unknown(
                    package.location if package else here, what, is_include_path=not _CARRY_FLAGS.match(name)
                )
            elif state.subprojects and not _SYSTEM_LIBRARY.fullmatch(name):
                named = [
                    each for each in state.subprojects if name.partition("::")[0].lower() in each.what.lower()
                ]
                yield replace(
                    _depends((named or state.subprojects)[0]), is_include_path=bool(_HOST_LIBRARY.match(name))
                )
            elif state.packages and not _SYSTEM_LIBRARY.fullmatch(name):
                yield Unknown(here, f"links `{name}`, which a package may define", is_include_path=True)


def _newly(choice: Choice, found: Effect, explained: set[object]) -> Iterator[Unknown]:
    """Single doubts come first, so a combination is blamed only for what none of them does."""
    news = Effect(
        found.macros - explained, found.adds_folders and "-I" not in explained, found.anything - explained
    )
    explained.update(found.macros, found.anything, ["-I"] * found.adds_folders)
    return _unknowns(_depends(next(iter(choice))), news)


def _unknowns(unknown: Unknown, found: Effect) -> Iterator[Unknown]:
    if found.anything:
        yield unknown
        return
    if found.macros:
        yield replace(unknown, macros=found.macros)
    if found.adds_folders:
        yield replace(unknown, is_include_path=True)
