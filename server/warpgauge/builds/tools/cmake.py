"""Asks CMake, by generating a build beside the copy of the project."""

from __future__ import annotations

import os
import re
import shutil
from collections.abc import Iterator, Mapping
from pathlib import Path

from warpgauge.base.files import text_or_nothing
from warpgauge.base.paths import is_inside
from warpgauge.base.sandbox.running import NETWORK
from warpgauge.builds.choices import guarded_words
from warpgauge.builds.database import DATABASE_FILE
from warpgauge.builds.model import Choice, StandIn
from warpgauge.builds.tools.cmake_repairs import Repairs, errors_in, lacks_only_libraries
from warpgauge.builds.tools.cmake_subprojects import leave_out_others, leave_out_work
from warpgauge.builds.tools.generated import take_commands
from warpgauge.builds.trial import Trial

_PRELUDE = Path(__file__).with_name("cmake_prelude.cmake")
_PRESET_FILES = ("CMakePresets.json", "CMakeUserPresets.json")
_CACHE_ENTRY = re.compile(r"(?m)^([\w.+-]+):(\w+)=(.*)")
_EXTERNAL = re.compile(r"(?i)ExternalProject_Add\s*\([^)]*SOURCE_DIR")
_FALSE = ("OFF", "0", "FALSE", "NO", "N", "")
_MOST_ROUNDS = 12


def made(build_folder: str, script: str) -> bool:
    entry = f"CMAKE_HOME_DIRECTORY:INTERNAL={os.path.dirname(script)}\n"
    return entry in text_or_nothing(os.path.join(build_folder, "CMakeCache.txt"))


def ask(trial: Trial) -> None:
    cmake = trial.program("cmake", "install it, or the extra 'cmake': warpgauge doctor gives the command")
    question, reply = trial.question, trial.reply
    options = [*_preset(trial, cmake), *question.arguments, *question.choices]
    trial.announce("cmake", *options, "-S", trial.folder)
    options = [*_of_build_folder(trial), *_with_ninja(trial, options), "-DCMAKE_EXPORT_COMPILE_COMMANDS=ON"]
    leave_out_others(trial)
    leave_out_work(trial)
    prelude = trial.scratch / "stand-ins" / _PRELUDE.name
    opening, ending = f"include([=[{prelude}]=])\n", '\n_warpgauge_finish("${CMAKE_SOURCE_DIR}" "")\n'
    trial.copy.edit(question.script, lambda text: opening + text.removeprefix("\ufeff") + ending)
    repairs = Repairs(trial)
    for _ in range(_MOST_ROUNDS):
        shutil.rmtree(trial.build, ignore_errors=True)
        trial.write(prelude, repairs.names_for_prelude() + _PRELUDE.read_text())
        trial.refused.pop(NETWORK, None)
        ended = trial.run([cmake, *options, *repairs.definitions, "-S", trial.folder, "-B", trial.build])
        noted, errors = trial.recorder.take_lines("stand-ins"), errors_in(ended.output, trial)
        has_failed = bool(ended.status) and not (lacks_only_libraries(errors) and _database_is_enough(trial))
        if not (has_failed or trial.wanted_network) or not repairs.repair(errors):
            break
    for reach, _, what in (line.partition("\t") for line in noted):
        if os.path.isabs(reach):
            built_in = os.path.normpath(os.path.join(trial.build, os.path.relpath(reach, trial.folder)))
            reply.stand_ins += [(reach, StandIn(what)), (built_in, StandIn(what))]
        else:
            reply.by_token.setdefault(reach, StandIn(what))
    take_commands(trial)
    if has_failed:
        reply.fail(errors[0].text if errors else ended.output[-200:], ended.output)
        reply.stand_in_everywhere(f"CMake {trial.copy.original(reply.failure)}")
    if any(
        _EXTERNAL.search(text_or_nothing(path)) for path in trial.scripts_read(r"CMakeLists\.txt$|\.cmake$")
    ):
        reply.hands_down = "has external projects, which may get other options than their defaults"
    reply.choices += _choices(trial)
    entries = _CACHE_ENTRY.findall(trial.text(os.path.join(trial.build, "CMakeCache.txt")))
    reply.cached = {name: value for name, kind, value in entries if kind not in ("INTERNAL", "STATIC")}


def with_defaults(cache: str, now: Mapping[str, str], then: Mapping[str, str]) -> str:
    """The text of a CMakeCache.txt, with the default `then` wherever it only holds the default `now`."""

    def entry(match: re.Match[str]) -> str:
        name, kind, value = match.groups()
        return f"{name}:{kind}={then[name]}" if name in then and now.get(name) == value else match[0]

    return _CACHE_ENTRY.sub(entry, cache)


def _database_is_enough(trial: Trial) -> bool:
    """A run that fails as it generates leaves a database, but no steps that make headers or run FindCUDA."""
    scripts = (
        path
        for path in trial.scripts_read(r"CMakeLists\.txt$|\.cmake$")
        if not trial.reply.used_focus or is_inside(trial.question.focus, os.path.dirname(path))
    )
    steps = re.compile(r"(?im)^\s*(?:add_custom_|cuda_(?:add_|compile|wrap))")
    return os.path.exists(os.path.join(trial.build, DATABASE_FILE)) and not any(
        steps.search(text_or_nothing(path)) for path in scripts
    )


def _preset(trial: Trial, cmake: str) -> list[str]:
    """The default preset, or the only one."""
    question = trial.question
    has_presets = any(os.path.isfile(os.path.join(trial.folder, name)) for name in _PRESET_FILES)
    trial.looked_at |= {os.path.join(trial.folder, name): False for name in _PRESET_FILES}
    if (
        not has_presets
        or question.build_folder
        or any(word.startswith("--preset") for word in question.arguments)
    ):
        return []
    listed = trial.run([cmake, "--list-presets"])
    names = re.findall(r'(?m)^  "(.+?)"(?: +- .*)?$', listed.output)
    if chosen := [name for name in names if name.lower() == "default" or len(names) == 1]:
        return [f"--preset={chosen[0]}"]
    if (names or listed.status) and not question.is_configured:
        trial.reply.stand_in_everywhere(
            "none of the build's presets is the default; choose one with warpgauge configure -- --preset NAME"
            if names
            else "this CMake cannot read the build's presets"
        )
    return []


def _with_ninja(trial: Trial, options: list[str]) -> list[str]:
    """Ninja can make a header by itself. Only a generator of several configurations gives other flags."""
    uses_preset = any(word.startswith("--preset") for word in options)
    presets = [trial.text(os.path.join(trial.folder, name)) for name in _PRESET_FILES if uses_preset]
    trial.environment["CMAKE_GENERATOR"] = "Ninja"
    if any("Ninja Multi-Config" in each for each in (*options, *presets)):
        return options
    pairs = zip(["", *options], options, strict=False)
    return [*(word for before, word in pairs if before != "-G" and not word.startswith("-G")), "-GNinja"]


def _of_build_folder(trial: Trial) -> Iterator[str]:
    """What the user's own build folder would keep if CMake ran there again."""
    if not (folder := trial.question.build_folder):
        return
    trial.looked_at[cache := os.path.join(folder, "CMakeCache.txt")] = True
    for name, kind, value in _CACHE_ENTRY.findall(text_or_nothing(cache)):
        if kind not in ("INTERNAL", "STATIC") and folder not in value and name != "CMAKE_MAKE_PROGRAM":
            yield f"-D{name}:{kind}={value}"


def _choices(trial: Trial) -> Iterator[Choice]:
    """The cache's switches that are off, and the values that the scripts compare its strings with."""
    cache = {
        name: (kind, value)
        for name, kind, value in _CACHE_ENTRY.findall(trial.text(os.path.join(trial.build, "CMakeCache.txt")))
    }
    clues: dict[str, frozenset[str]] = {}
    for script in trial.scripts_read(r"CMakeLists\.txt$|\.cmake$"):
        lines = text_or_nothing(script).split("\n")
        for number, line in enumerate(lines):
            if condition := re.match(r"(?i)\s*(?:else)?if\s*\((.*)", line):
                block = [f"if({condition[1]}", *lines[number + 1 : number + 60]]
                words = guarded_words(block, r"(?i)\s*if\s*\(", r"(?i)\s*endif\b", r"(?i)\s*else")
                for option in _options_tested(condition[1], cache):
                    clues[option] = clues.get(option, frozenset()) | words
    for name, (kind, value) in cache.items():
        if kind == "BOOL" and value.upper() in _FALSE and not name.startswith(("CMAKE_", "CUDA_")):
            clues.setdefault(f"-D{name}=ON", frozenset())
    return (Choice(option, words) for option, words in clues.items())


def _options_tested(condition: str, cache: dict[str, tuple[str, str]]) -> Iterator[str]:
    for name, value in re.findall(r'(\w+)\}?"?\s+(?:STREQUAL|MATCHES)\s+"?([\w.+-]+)', condition):
        if not name.startswith("CMAKE_") and cache.get(name, ("", ""))[1] != value:
            yield f"-D{name}={value}"
    for negation, name in re.findall(
        r"(?:^|\(|\b(?:AND|OR)\b)\s*(NOT\s+)?(?:\$\{)?(\w+)\}?\s*(?=\)|AND|OR|$)", condition
    ):
        kind, value = cache.get(name, ("", ""))
        # A switch need not be declared, but then its name must show that it is one.
        is_switch = kind == "BOOL" or (not kind and re.search(r"(?:^|_)(?:USE|WITH|ENABLE|BUILD)_", name))
        if is_switch and not name.startswith("CMAKE_") and bool(negation) != (value.upper() in _FALSE):
            yield f"-D{name}={'OFF' if negation else 'ON'}"
