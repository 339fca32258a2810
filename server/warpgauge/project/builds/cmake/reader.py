"""What a CMake project says about one file."""

from __future__ import annotations

import os
import re
from dataclasses import replace
from functools import cache, partial

from warpgauge.model import Location
from warpgauge.project.builds.cmake.build import Build
from warpgauge.project.builds.cmake.language.memory import TooMuch
from warpgauge.project.builds.cmake.language.scripts import LISTS
from warpgauge.project.builds.cmake.switches import Options, needed_options
from warpgauge.project.builds.commands import Reading, Unknown
from warpgauge.project.builds.surroundings import Surroundings

_PROJECT = re.compile(r"^[ \t\ufeff]*project[ \t]*\(", re.IGNORECASE | re.MULTILINE)
_HEADERS = (".h", ".hh", ".hpp", ".hxx", ".cuh", ".inl", ".inc")


def read(script: str, file: str, surroundings: Surroundings) -> Reading:
    if file.endswith(_HEADERS) or not _is_top(script, surroundings):
        return Reading()

    @cache
    def evaluate(options: Options) -> Build:
        return surroundings.remembered(("cmake", script, options), partial(Build, script, dict(options)))

    try:
        default = evaluate(())
        if commands := default.commands(file):
            return Reading(commands)
        if not default.stopped and (options := needed_options(file, evaluate)):
            given = tuple(f"-D{name}={value}" for name, value in options)
            return Reading(
                tuple(replace(each, needed_options=given) for each in evaluate(options).commands(file))
            )
    except (TooMuch, RecursionError):
        return Reading(obstacle=Unknown(Location(script, 1), "takes too long to evaluate"))
    return Reading(obstacle=_obstacle(default, file, surroundings))


def _is_top(script: str, surroundings: Surroundings) -> bool:
    if _PROJECT.search(surroundings.text(script) or ""):
        return True
    folder = os.path.dirname(script)
    while folder.startswith(os.path.join(surroundings.root, "")) and folder != os.path.dirname(folder):
        folder = os.path.dirname(folder)
        if surroundings.is_file(os.path.join(folder, LISTS)):
            return False
    return True


def _obstacle(build: Build, file: str, surroundings: Surroundings) -> Unknown | None:
    state, name = build.state, os.path.basename(file)
    if build.stopped:
        return build.stopped
    if state.failure:
        return Unknown(state.failure, "stops CMake with an error")
    if state.gaps:
        return Unknown(state.gaps[0].location, f"depends on {state.gaps[0].what}")
    rules = state.globals.values.get("used by rules")
    if rules and rules.writer and name in (rules.text or ""):
        return Unknown(rules.writer.location, "hands the file to a command of its own")
    # The search for options is not complete, so a script that names the file may still build it.
    naming = re.compile(
        rf"(?m)^[^#\n]*?(?:(?<![\w.-]){re.escape(name)}|[*}}]{re.escape(os.path.splitext(name)[1])})\b"
    )
    folder, top = file, state.directories[0].source
    while folder != top and folder != (folder := os.path.dirname(folder)) and file.endswith(".cu"):
        text = surroundings.text(script := os.path.join(folder, LISTS)) or ""
        if found := naming.search(text):
            line = text.count("\n", 0, found.end()) + 1
            return Unknown(Location(script, line), "may build the file with options that were not found")
    return None
