"""Flags from the project's build scripts, which are read and never run."""

from __future__ import annotations

import logging
import os
import re
from collections.abc import Iterator
from dataclasses import replace

from warpgauge.model import Caveat, CaveatKind, FlagLine, FlagOrigin, Location, WarpgaugeError
from warpgauge.project.builds.commands import BuildCommand, Reading, Unknown, Word
from warpgauge.project.builds.generated import generated_headers
from warpgauge.project.builds.machine import machine_for
from warpgauge.project.builds.readers import READERS, Reader
from warpgauge.project.builds.surroundings import Surroundings
from warpgauge.project.compile_commands import Command
from warpgauge.project.flags.database import from_command
from warpgauge.project.flags.source import FileFlags
from warpgauge.project.project import Project
from warpgauge.project.targets import ARCH_OPTIONS
from warpgauge.project.tree import folders_above
from warpgauge.toolchain.options import Option, Options, parse

log = logging.getLogger(__name__)
_UNVERSIONED_NVCC = re.compile(r"/(?:usr(?:/local)?|opt)(?:/cuda)?/bin/nvcc")


def from_scripts(project: Project, path: str) -> FileFlags | None:
    settings = project.settings
    if not settings.build_scripts or (project.lists_flags and not settings.flags_add_to_scripts):
        return None
    return read_scripts(project, path)


def read_scripts(project: Project, path: str) -> FileFlags | None:
    building = [
        (script, reading.commands) for script, reading in _readings(project, path) if reading.commands
    ]
    if not building:
        return None
    # A build that needs no option to compile the file is the likelier one.
    script, commands = min(building, key=lambda each: bool(each[1][0].needed_options))
    command = min(
        (each for each in commands if each.needed_options == commands[0].needed_options), key=_is_on_the_side
    )
    try:
        flags = _flags_of(project, path, script, command)
    except WarpgaugeError:  # such as a flag without its value; the script then counts as unread
        return None
    notes = [f"Read from {_shown(project, script)}, without running it."]
    if others := [_shown(project, each) for each, _ in building if each != script]:
        notes.append(f"The project can also build this file with {', '.join(others)}.")
    if len({_options(each) for each in commands}) > 1:
        notes.append("The script compiles this file in several ways; this is the first that is optimised.")
    if commands[0].needed_options:
        notes.append(
            f"The default build leaves this file out; this is with {' '.join(commands[0].needed_options)}."
        )
    return replace(flags, notes=(*notes, *command.notes))


def obstacle(project: Project, path: str) -> Caveat | None:
    """Why a script that gave no command for the file may compile it all the same."""
    found = next((reading.obstacle for _, reading in _readings(project, path) if reading.obstacle), None)
    return caveat_of(project, found) if found else None


def caveat_of(project: Project, unknown: Unknown) -> Caveat:
    place = unknown.location
    return Caveat(CaveatKind.OPEN_IN_SCRIPT, f"{_shown(project, place.path)}:{place.line} {unknown.what}")


def has_scripts(project: Project, path: str) -> bool:
    return any(_scripts_above(project, path))


def _scripts_above(project: Project, path: str) -> Iterator[tuple[Reader, str]]:
    for folder in reversed(folders_above(path, project.root)):
        for reader in READERS:
            scripts = (os.path.join(folder, name) for name in reader.scripts)
            if script := next(filter(os.path.isfile, scripts), None):
                yield reader, script


def _readings(project: Project, path: str) -> list[tuple[str, Reading]]:
    if not (scripts := list(_scripts_above(project, path))):
        return []
    machine = machine_for(project.settings)
    readings, answered = [], set[str]()
    for reader, script in scripts:
        if reader.package not in answered:
            readings.append((script, _read(reader, script, path, Surroundings(project.root, machine))))
            if readings[-1][1].commands and not readings[-1][1].commands[0].needed_options:
                answered.add(reader.package)
    return readings


def _read(reader: Reader, script: str, path: str, surroundings: Surroundings) -> Reading:
    """A bug in a reader must cost the mark, not the figures."""
    try:
        reading = reader.read(script, path, surroundings)
        written = generated_headers(surroundings) if reading.commands else []
        commands = (replace(each, unknowns=(*each.unknowns, *written)) for each in reading.commands)
        return replace(reading, commands=tuple(commands))
    except Exception as error:
        log.debug("%s could not be read", script, exc_info=True)
        return Reading(obstacle=Unknown(Location(script, 1), f"could not be read ({error!r:.100})"))


def _is_on_the_side(command: BuildCommand) -> tuple[bool, bool]:
    """A debug variant, or PTX for reading, is not what the program runs."""
    options = _options(command)
    return not options.isdisjoint(("-G", "--device-debug")), not options.isdisjoint(("-ptx", "--ptx"))


def _options(command: BuildCommand) -> frozenset[str]:
    return frozenset(word.text for word in command.words if word.text.startswith("-"))


def _flags_of(project: Project, path: str, script: str, command: BuildCommand) -> FileFlags:
    # The toolkit's usual place asks for no version, so any nvcc answers for it.
    words = tuple(
        "nvcc" if _UNVERSIONED_NVCC.fullmatch(word.text) and not os.path.exists(word.text) else word.text
        for word in command.words
    )
    flags = from_command(project, path, Command(script, path, command.directory, words))
    certain = [each for each in command.unknowns if each.may_change_anything]
    return replace(
        flags.with_caveats(tuple(caveat_of(project, each) for each in reversed(certain))),
        options=tuple(each for each in flags.options if not _lacks_its_value(each, command.unknowns)),
        origins=(FlagOrigin.SCRIPTS,),
        unknowns=command.unknowns,
        lines=_lines(command),
    )


def _lacks_its_value(option: Option, unknowns: tuple[Unknown, ...]) -> bool:
    """A macro whose value is not known arrives empty, which breaks code that has a default for it."""
    name, equals, value = (option.value or "").partition("=")
    is_empty = option.name == "D" and equals and not value
    return bool(is_empty) and any(u.may_change_anything or name in (u.macros or ()) for u in unknowns)


def _lines(command: BuildCommand) -> tuple[FlagLine, ...]:
    by_line: dict[Location, list[str]] = {}
    pending: list[Word] = []
    for word in command.words[1:]:
        pending.append(word)
        try:
            options = parse([each.text for each in pending], command.directory)
        except WarpgaugeError:  # its value is the next word
            continue
        if options and (origin := word.origin or pending[0].origin):
            by_line.setdefault(Location(origin.path, origin.line), []).extend(map(str, options))
        pending = []
    return tuple(FlagLine(place, tuple(dict.fromkeys(flags))) for place, flags in by_line.items())


def disagreement(project: Project, path: str, listed: Options) -> str | None:
    """A note where warpgauge.toml stands for the whole build, and the scripts have more flags."""
    scripted = read_scripts(project, path) if project.settings.build_scripts else None
    ignored = {"I", "isystem", "Xcompiler", "O", "ccbin", *(ARCH_OPTIONS if project.settings.arch else ())}
    more = (
        [str(each) for each in scripted.options if each not in listed and each.name not in ignored]
        if scripted
        else []
    )
    if not more:
        return None
    return (
        f"The build scripts disagree with warpgauge.toml: they also give {' '.join(more)[:300]}. "
        "To use both, set flags_add_to_scripts = true."
    )


def _shown(project: Project, path: str) -> str:
    return os.path.relpath(path, project.root)
