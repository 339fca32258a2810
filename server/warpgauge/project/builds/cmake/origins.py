"""Finds the line that wrote a flag, among the commands that its value was made by."""

from __future__ import annotations

import re

from warpgauge.model import Location
from warpgauge.project.builds.cmake.language.memory import Value
from warpgauge.project.builds.cmake.language.syntax import Command

_MOST_VALUES = 2000
_IMPLIED = ("project", "enable_language", "cmake_minimum_required", "if", "")


class Origins:
    def __init__(self) -> None:
        self._writers: dict[int, list[Command]] = {}

    def of(self, flag: str, value: Value | None) -> Location | None:
        if value is None:
            return None
        if id(value) not in self._writers:
            self._writers[id(value)] = _writers(value)
        writers = self._writers[id(value)]
        core = re.sub(
            r"^-[DI]|^-std=c\+\+|^--generate-code=arch=compute_|,code=\[.*|^-arch=(?=native|all)", "", flag
        )
        best, place = 0, writers[0].location if writers else None
        for command in writers:
            for argument in command.arguments:
                for piece in re.split(r"\$\{[^}]*\}|[\s;:>]", argument.raw):
                    piece = piece.removeprefix("-D").removesuffix("-real").removesuffix("-virtual")
                    is_part = len(piece) > 1 and (core.startswith(piece) or core.endswith(piece.rstrip("/")))
                    score = 1000 if piece in (core, flag) else len(piece) if is_part else 0
                    if score > best:
                        best, place = score, Location(command.path, argument.line)
        return place


def _writers(value: Value) -> list[Command]:
    """The nearest first."""
    waiting, seen = [value], {id(value)}
    for each in waiting:
        for earlier in each.made_from if len(waiting) < _MOST_VALUES else ():
            if id(earlier) not in seen:
                seen.add(id(earlier))
                waiting.append(earlier)
    return list(
        dict.fromkeys(each.writer for each in waiting if each.writer and each.writer.name not in _IMPLIED)
    )
