"""Searches for the options without which a file is not built."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Iterator

from warpgauge.project.builds.cmake.build import Build
from warpgauge.project.builds.cmake.language.syntax import Command

Options = tuple[tuple[str, str], ...]
_MOST_TRIES = 10
_MOST_STEPS = 20_000
_PLATFORM = re.compile(r"CMAKE_.*|_.*|ARG.*|WIN32|APPLE|UNIX|LINUX|MSVC.*|MINGW|CYGWIN|ANDROID|IOS|.*_FOUND")
_GPU = re.compile(r"cuda|gpu|nvcc|nvidia", re.IGNORECASE)


def needed_options(file: str, evaluate: Callable[[Options], Build]) -> Options | None:
    """Tries the likeliest switch, and keeps one that gets nearer to the file."""
    chosen: Options = ()
    tried: set[Options] = set()
    steps = 0
    waiting = _candidates(evaluate(chosen), file)
    while waiting and len(tried) < _MOST_TRIES and steps < _MOST_STEPS:
        switch, before = waiting.pop(0), evaluate(chosen)
        if switch[0] in dict(chosen) or (options := (*chosen, switch)) in tried:
            continue
        tried.add(options)
        build = evaluate(options)
        steps += build.steps
        if build.commands(file):
            for each in chosen:
                if evaluate(fewer := tuple(other for other in options if other != each)).commands(file):
                    options = fewer
            return options
        opens_more = not build.state.failure and _GPU.search("".join(switch)) and build.steps > before.steps
        if not build.stopped and (_nearness(build, file) > _nearness(before, file) or opens_more):
            chosen, waiting = options, _candidates(build, file)
    return None


def _nearness(build: Build, file: str) -> tuple[int, bool, bool]:
    above = sum(file.startswith(f"{each.source}/") for each in build.state.directories)
    return above, bool(build.holders(file)), "default standard" in build.state.globals.values


def _texts(commands: list[Command]) -> Iterator[str]:
    for command in commands:
        if command.name != "message":
            yield " ".join([command.name, *(argument.raw for argument in command.arguments)])
            yield from _texts(command.body + command.otherwise)


def _candidates(build: Build, file: str) -> list[tuple[str, str]]:
    state, name = build.state, os.path.basename(file)
    parts = os.path.relpath(file, state.directories[0].source).lower().split("/")
    folders = set(parts[:-1]) - {"src", "source", ".."}
    stems = {word.rstrip("s") for part in parts for word in re.findall(r"[a-z]{3,}", part)} - {"src"}
    scored = []
    for (switch, value), conditions in build.switches.items():
        local = state.directories[0].variables.values.get(switch)
        if _PLATFORM.fullmatch(switch) or not re.fullmatch(r"\w+=[\w.+-]+", f"{switch}={value}"):
            continue
        if (local and local.text is not None) or (switch not in state.cache.values and not switch.isupper()):
            continue
        text = "\n".join(_texts([*dict.fromkeys(conditions)][:8]))
        said = f"{switch} {value}".lower()
        turns_on = value != "OFF" or bool(re.search("only|disable|no_|without|skip", said))
        added = set(re.findall(r"[\w.-]+", " ".join(re.findall(r"(?m)^add_subdirectory .*", text)).lower()))
        score = 6 * (name in text) + 4 * bool(folders & added) + 2 * any(stem in said for stem in stems)
        score += 3 * bool(_GPU.search(said)) + 4 * ("enable_language CUDA" in text) + (".cu" in text)
        if score and (turns_on or name in text):
            scored.append((-score - bool(added or "add_subdirectory" in text), len(switch), switch, value))
    return [(switch, value) for _, _, switch, value in sorted(scored)]
