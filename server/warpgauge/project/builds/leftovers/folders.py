"""Finds build folders, and turns each into commands that count while its scripts are unchanged."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from warpgauge.base.files import status
from warpgauge.base.inputs import Inputs, still_hold
from warpgauge.model import FlagOrigin, WarpgaugeError
from warpgauge.project.builds.leftovers import cmake_makefiles, find_cuda
from warpgauge.project.builds.leftovers.cmake_makefiles import MAKEFILE_RECORD
from warpgauge.project.builds.leftovers.files import BuildFiles, TooLarge
from warpgauge.project.builds.leftovers.ninja import Manifest
from warpgauge.project.builds.leftovers.shell import compiled_files, simple_commands
from warpgauge.project.compile_commands import Command, database_of, found_in_builds

NINJA_FILE = "build.ninja"
_CMAKES_OWN = re.compile(r"/(?:CMakeFiles/|CMakeCache\.txt$|share/cmake[^/]*/(?:Modules|Templates)/)")
_IMPORTED = re.compile(r"^\s*(?:from|import) +([\w.]+)", re.MULTILINE)
_MOST_REMEMBERED = 32
_remembered: dict[tuple[str, bool], Leftovers] = {}


@dataclass(frozen=True)
class Leftovers:
    commands: tuple[Command, ...] = ()
    scripts: tuple[str, ...] = ()  # what they were generated from
    written_ns: int = 0
    inputs: Inputs = frozenset()

    def is_current(self) -> bool:
        found = map(status, self.scripts)
        return bool(self.commands) and all(each and each.st_mtime_ns <= self.written_ns for each in found)


def build_files_in(folder: str) -> Iterator[str]:
    return found_in_builds(folder, build_file_of)


def build_file_of(folder: str) -> str | None:
    return next(
        filter(os.path.isfile, (os.path.join(folder, n) for n in (NINJA_FILE, MAKEFILE_RECORD))), None
    )


def left_behind(build_file: str) -> Leftovers:
    """Read once for all files and edits."""
    has_database = database_of(_folder_of(build_file)) is not None
    known = _remembered.get(key := (build_file, has_database))
    if known is None or not still_hold(known.inputs):
        known = _remembered[key] = read_build(build_file, only_find_cuda=has_database)
        for oldest in list(_remembered)[:-_MOST_REMEMBERED]:
            _remembered.pop(oldest, None)
    return known


def read_build(build_file: str, *, only_find_cuda: bool = False) -> Leftovers:
    """With `only_find_cuda`, a build is read only if it uses FindCUDA, whose commands no database lists."""
    folder, files, written = _folder_of(build_file), BuildFiles(), status(build_file)
    try:
        cache = files.text_or_nothing(os.path.join(folder, "CMakeCache.txt"))
        if not written or (only_find_cuda and "\nCUDA_NVCC_FLAGS:" not in cache):
            return Leftovers(inputs=frozenset(files.seen))
        if build_file.endswith(NINJA_FILE):
            manifest = Manifest(build_file, files)
            lines, scripts = manifest.command_lines(), manifest.scripts or _setup_scripts(folder, files)
        else:
            lines = cmake_makefiles.command_lines(folder, files)
            scripts = cmake_makefiles.scripts_of(folder, files)
        commands = tuple(_commands(lines, build_file, files))
    except (TooLarge, RecursionError, WarpgaugeError):
        return Leftovers(inputs=frozenset(files.seen))
    own = tuple(dict.fromkeys(os.path.normpath(each) for each in scripts if not _CMAKES_OWN.search(each)))
    return Leftovers(commands, own if commands else (), written.st_mtime_ns, frozenset(files.seen))


def _folder_of(build_file: str) -> str:
    return os.path.dirname(build_file.removesuffix(MAKEFILE_RECORD))


def _commands(lines: Iterable[str], build_file: str, files: BuildFiles) -> Iterator[Command]:
    folder = _folder_of(build_file)
    shown = build_file if build_file.endswith(NINJA_FILE) else os.path.join(folder, "Makefile")
    for line in lines:
        for directory, written in simple_commands(line, folder):
            words = find_cuda.nvcc_command(written, directory, files) or written
            for file in compiled_files(words, directory):
                yield Command(shown, file, directory, tuple(words), FlagOrigin.LEFT_BEHIND)


def _setup_scripts(folder: str, files: BuildFiles) -> list[str]:
    """PyTorch builds in build/temp.*, and does not say from which scripts."""
    if not os.path.basename(folder).startswith("temp."):
        return []
    top = os.path.dirname(os.path.dirname(folder))
    modules = _IMPORTED.findall(files.text_or_nothing(os.path.join(top, "setup.py")))
    names = ["setup.py", "setup.cfg", "pyproject.toml", *(f"{each.replace('.', '/')}.py" for each in modules)]
    return [path for name in names if os.path.isfile(path := os.path.join(top, name))]
