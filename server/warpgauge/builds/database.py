"""Finds and reads compile_commands.json."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from warpgauge.base.files import Stamp, stamp
from warpgauge.base.problem import BadFile
from warpgauge.model import FlagOrigin
from warpgauge.source.units import is_cuda_source
from warpgauge.toolchain.options import split_words

DATABASE_FILE = "compile_commands.json"
_BUILD_FOLDER = re.compile(r"build|^_?(?:out|bin|obj|bld|target|debug|release)", re.IGNORECASE)
_COMPILES_CUDA = re.compile(r"\bnvcc(?:\.exe)?\b|-x[ =]?cu(?:da)?\b")
_NVCC_OR_WRAPPER = re.compile(r"(?!-|\w+=)(?:.*/)?nvcc[\w.-]*(?<!\.cu)(?<!\.o)")
_MOST_FOLDERS = 400


@dataclass(frozen=True)
class Command:
    database: str  # the file that lists it, or the script that was asked
    file: str
    directory: str
    given: str | tuple[str, ...]
    origin: FlagOrigin = FlagOrigin.DATABASE

    @property
    def words(self) -> list[str]:
        return split_words(self.given) if isinstance(self.given, str) else list(self.given)


def by_file(commands: Iterable[Command]) -> dict[str, list[Command]]:
    grouped: dict[str, list[Command]] = {}
    for command in dict.fromkeys(commands):
        grouped.setdefault(command.file, []).append(command)
    return grouped


def nvcc_position(words: Sequence[str]) -> int | None:
    """Whatever stands before the compiler is a launcher, such as ccache, or sets a variable."""
    return next((index for index, word in enumerate(words) if _NVCC_OR_WRAPPER.fullmatch(word)), None)


def databases_in(folder: str) -> Iterator[str]:
    return found_in_builds(folder, database_of)


def database_of(folder: str) -> str | None:
    return path if os.path.isfile(path := os.path.join(folder, DATABASE_FILE)) else None


def found_in_builds(folder: str, find: Callable[[str], str | None]) -> Iterator[str]:
    """What `find` gives in a folder, in its subfolders, and three levels below those named like builds."""
    waiting = [(folder, 0)]
    for index, (current, depth) in enumerate(waiting):
        if path := find(current):
            yield path
            if depth:
                continue
        is_build = _BUILD_FOLDER.search(os.path.relpath(current, folder))
        if index < _MOST_FOLDERS and (depth == 0 or (is_build and depth < 4)):
            try:
                names = sorted(entry.name for entry in os.scandir(current) if entry.is_dir())
            except OSError:
                continue
            waiting += [
                (os.path.join(current, n), depth + 1) for n in names if n not in (".git", "CMakeFiles")
            ]


def cuda_commands(path: str) -> dict[str, list[Command]]:
    """The database's CUDA commands, by source file."""
    found = _load(path, stamp(path))
    if not isinstance(found, BadFile) and not all(
        os.path.realpath(each) == real for each, real in found[1].items()
    ):
        _load.cache_clear()  # a link has moved
        found = _load(path, stamp(path))
    if isinstance(found, BadFile):
        raise found.with_traceback(None)
    return found[0]


def read_commands(path: str) -> dict[str, list[Command]]:
    """As `cuda_commands`, for a database that will not be read again."""
    if isinstance(found := _load.__wrapped__(path, None), BadFile):
        raise found
    return found[0]


@lru_cache(maxsize=16)
def _load(path: str, _: Stamp) -> tuple[dict[str, list[Command]], dict[str, str]] | BadFile:
    """The commands, and where those of their folders led that are named through a link."""
    if not os.path.isfile(path):
        return BadFile(path, f"{path} is not a file, and is ignored")
    try:
        entries = json.loads(Path(path).read_text(encoding="utf-8-sig", errors="surrogateescape"))
    except json.JSONDecodeError as error:
        return BadFile(
            path, f"{DATABASE_FILE} is not valid JSON and is ignored: {error.msg}", error.lineno, error.colno
        )
    except (OSError, RecursionError) as error:
        return BadFile(path, f"{DATABASE_FILE} cannot be read and is ignored: {error}")
    if not isinstance(entries, list):
        return BadFile(path, f"{DATABASE_FILE} is ignored: it must hold a list of commands")
    real_folders: dict[str, str] = {}
    commands: dict[str, list[Command]] = {}
    for number, entry in enumerate(entries, 1):
        try:
            given = tuple(entry["arguments"]) if "arguments" in entry else entry["command"]
            text = given if isinstance(given, str) else " ".join(given)
            if is_cuda_source(entry["file"]) or (
                ("nvcc" in text or "-x" in text) and _COMPILES_CUDA.search(text)
            ):
                directory = os.path.join(os.path.dirname(path), entry.get("directory", ""))
                folder, name = os.path.split(os.path.join(directory, entry["file"]))
                if folder not in real_folders:
                    real_folders[folder] = os.path.realpath(folder)
                file = os.path.join(real_folders[folder], name)
                commands.setdefault(file, []).append(Command(path, file, directory, given))
        except (KeyError, TypeError, AttributeError, ValueError):
            return BadFile(
                path, f"{DATABASE_FILE} is ignored: entry {number} needs a file, and a command or arguments"
            )
    return commands, {each: real for each, real in real_folders.items() if os.path.normpath(each) != real}
