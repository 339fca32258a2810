"""Flags from compile_commands.json."""

from __future__ import annotations

import os
import re
from dataclasses import replace

from warpgauge.model import CaveatKind, FlagOrigin, WarpgaugeError
from warpgauge.project.compile_commands import Command
from warpgauge.project.flags import clang
from warpgauge.project.flags.compilers import with_builds_nvcc
from warpgauge.project.flags.source import FileFlags
from warpgauge.project.problem import BadFile
from warpgauge.project.project import Project
from warpgauge.project.tree import distance
from warpgauge.toolchain.environment import VARIABLES, variable_words
from warpgauge.toolchain.options import is_debug, parse, values

_MOST_OPTIMISED = "3"
_NVCC_OR_WRAPPER = re.compile(r"(?!-|\w+=)(?:.*/)?nvcc[\w.-]*(?<!\.cu)(?<!\.o)")


def from_database(project: Project, path: str) -> FileFlags | None:
    """The file's flags from the database. An unlisted file borrows those of the nearest listed file."""
    commands = project.commands(path)
    if not commands:
        return None
    listed = next((each for each in (path, os.path.realpath(path)) if each in commands), None)
    nearest = listed or min(commands, key=lambda other: distance(path, other))
    configurations = []
    for command in commands[nearest]:
        try:
            configurations.append(from_command(project, path, command))
        except WarpgaugeError as error:
            project.report(BadFile(command.database, f"the command for {command.file} is ignored: {error}"))
    if not configurations:
        return None
    flags = max(configurations, key=_optimisation)
    if len({each.options for each in configurations}) > 1:
        flags = flags.with_note(
            f"The file is built in {len(configurations)} configurations; this is the most optimised."
        )
    if listed:
        return flags
    neighbour = os.path.relpath(nearest, project.root)
    flags = flags.with_note(f"The database does not list this file; the flags are those of {neighbour}.")
    if any(distance(path, nearest)) and not flags.caveats:
        flags = flags.with_caveat(CaveatKind.BORROWED_FLAGS)
    return replace(flags, is_the_builds=False)


def from_command(project: Project, path: str, command: Command) -> FileFlags:
    words = command.words
    flags = FileFlags(path, origins=(FlagOrigin.DATABASE,), is_the_builds=True, directory=command.directory)
    flags = flags.with_note(f"Database: {os.path.relpath(command.database, project.root)}.")
    # Whatever stands before the compiler is a launcher, such as ccache, or sets a variable.
    start = next((index for index, word in enumerate(words) if _NVCC_OR_WRAPPER.fullmatch(word)), None)
    if start is None or any(word.startswith("--cuda-gpu-arch") for word in words):
        options = parse(clang.for_nvcc(words), command.directory)
        return replace(flags, options=options).with_caveat(CaveatKind.CLANG_BUILD)
    assigned = dict(word.partition("=")[::2] for word in words[:start])
    before, after = (variable_words(assigned.get(variable, "")) for variable in VARIABLES)
    options = parse([*before, *words[start + 1 :], *after], command.directory)
    return with_builds_nvcc(project, replace(flags, options=options), words[start])


def _optimisation(flags: FileFlags) -> tuple[bool, bool, str]:
    level = values(flags.options, "O")[-1:] or ["0"]
    return (
        not is_debug(flags.options),
        "NDEBUG" in values(flags.options, "D"),
        min(level[0], _MOST_OPTIMISED),
    )
