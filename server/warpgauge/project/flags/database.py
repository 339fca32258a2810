"""Flags from compile commands: a database's, those of `warpgauge configure`, or a build folder's."""

from __future__ import annotations

import os
from dataclasses import replace

from warpgauge.model import CaveatKind, FlagOrigin, WarpgaugeError
from warpgauge.project.compile_commands import Command, nvcc_position
from warpgauge.project.flags import clang
from warpgauge.project.flags.compilers import with_builds_nvcc
from warpgauge.project.flags.source import FileFlags
from warpgauge.project.problem import BadFile
from warpgauge.project.project import Project
from warpgauge.project.tree import distance
from warpgauge.toolchain.environment import VARIABLES, variable_words
from warpgauge.toolchain.options import is_debug, parse, values

_MOST_OPTIMISED = "3"
_LABELS = {
    FlagOrigin.DATABASE: "Database",
    FlagOrigin.CONFIGURED: "Script",
    FlagOrigin.LEFT_BEHIND: "Left by a build",
}


def from_database(project: Project, path: str) -> FileFlags | None:
    """The flags of the file's own command. An unlisted file borrows from the nearest in a database."""
    commands = project.commands(path)
    if listed := next((each for each in (path, os.path.realpath(path)) if each in commands), None):
        return _most_optimised(project, path, commands[listed])
    return _borrowed(project, path, FlagOrigin.DATABASE)


def from_configured_neighbour(project: Project, path: str) -> FileFlags | None:
    """The last resort for a file that the build did not list when it was asked."""
    return _borrowed(project, path, FlagOrigin.CONFIGURED)


def _borrowed(project: Project, path: str, origin: FlagOrigin) -> FileFlags | None:
    commands = project.commands(path)
    lenders = (file for file, listed in commands.items() if listed[0].origin == origin)
    nearest = min(lenders, key=lambda other: distance(path, other), default=None)
    if nearest is None or not (flags := _most_optimised(project, path, commands[nearest])):
        return None
    lister = "database" if origin == FlagOrigin.DATABASE else "build"
    neighbour = os.path.relpath(nearest, project.root)
    flags = flags.with_note(f"The {lister} does not list this file; the flags are those of {neighbour}.")
    if any(distance(path, nearest)) and not flags.caveats:
        flags = flags.with_caveat(CaveatKind.BORROWED_FLAGS)
    return replace(flags, is_the_builds=False)


def _most_optimised(project: Project, path: str, commands: list[Command]) -> FileFlags | None:
    configurations = []
    for command in commands:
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
    return flags


def from_command(project: Project, path: str, command: Command) -> FileFlags:
    words, listed_in = command.words, os.path.relpath(command.database, project.root)
    flags = FileFlags(
        path,
        origins=(command.origin,),
        is_the_builds=True,
        directory=command.directory,
        caveats=command.caveats,
        notes=(f"{_LABELS[command.origin]}: {listed_in}.", *command.notes),
    )
    start = nvcc_position(words)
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
