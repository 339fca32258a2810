"""The disk as a Makefile sees it, and the bounds of one evaluation."""

from __future__ import annotations

import os
import re
from fnmatch import fnmatchcase

from warpgauge.model import Location
from warpgauge.project.builds.commands import Unknown
from warpgauge.project.builds.make.text import Doubts, TooMuch
from warpgauge.project.builds.surroundings import Surroundings

MAKEFILES = ("GNUmakefile", "makefile", "Makefile")
_MOST_STEPS = 150_000
_CHARACTERS_PER_STEP = 200
# Where a project lies must not change its flags, so these get stand-ins in the names of its folders.
_HIDDEN = {ord(char): 0xF0000 + ord(char) for char in " \t()[]{}'\"`$#%&;:,=*?<>|\\"}
_SHOWN = {hidden: char for char, hidden in _HIDDEN.items()}


def spelled(path: str) -> str:
    return path.translate(_HIDDEN)


def shown(text: str) -> str:
    return text if text.isascii() else text.translate(_SHOWN)


def path_of(folder: str, name: str) -> str:
    return os.path.normpath(os.path.join(folder, shown(name)))


class World:
    def __init__(self, disk: Surroundings, start: Location) -> None:
        self.disk, self.machine = disk, disk.machine
        self.here = start  # the line being evaluated
        self.steps = 0
        self.is_bash = False
        self.unseen_effects: list[tuple[str, Doubts]] = []  # commands that may have written files
        self._exists: dict[str, bool] = {}

    def step(self, characters: int = 0) -> None:
        self.steps += 1 + characters // _CHARACTERS_PER_STEP
        if self.steps > _MOST_STEPS:
            raise TooMuch

    def doubt(self, what: str, at: Location | None = None) -> Doubts:
        return frozenset([Unknown(at or self.here, shown(what))])

    def exists(self, folder: str, name: str) -> bool:
        path = path_of(folder, name)
        if path not in self._exists:
            self.step()
            self._exists[path] = bool(name) and self.disk.exists(path)
        return self._exists[path]

    def glob(self, folder: str, pattern: str) -> list[str]:
        if pattern.startswith("~/"):
            pattern = spelled(os.path.expanduser("~")) + pattern[1:]
        found = [""]
        for index, part in enumerate(pattern.split("/")):
            found = [f"{each}/" for each in found] if index else found
            if not is_glob(part):
                found = [each + part for each in found]
                continue
            matches = []
            for each in found:
                names = self.disk.names_in(path_of(folder, each))
                self.step(20 * len(names))
                matches += [
                    each + name
                    for name in names
                    if fnmatchcase(name, part.replace("[^", "[!")) and (name[0] != "." or part[0] == ".")
                ]
            found = matches
        if pattern.endswith("/"):
            return [each for each in found if self.disk.is_folder(path_of(folder, each))]
        return [each for each in found if self.exists(folder, each)]


def is_glob(word: str) -> bool:
    return bool(re.search(r"[*?]|\[.+\]", word))


def brief(command: str) -> str:
    words = " ".join(command.split())
    return words if len(words) <= 48 else f"{words[:47]}…"
