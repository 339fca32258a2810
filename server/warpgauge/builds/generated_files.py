"""Collects the files that a build made and that a compile could include."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice

from warpgauge.base.files import text_or_nothing
from warpgauge.base.paths import is_inside
from warpgauge.builds.stand_ins.recorder import SKIPPED_OUTPUT
from warpgauge.builds.trial import Trial

# Stands for the folder that will hold these files, whose name depends on their content.
STORED = "/\x1fstored"
_NEVER_INCLUDED = re.compile(
    r"(?:\.(?:o|a|so|d|log|cmake|make|ninja|json|ptx|py|pyc|sh|html|md|pc)|/Makefile|/CMakeCache\.txt|/\.[^/]*)$"
)
_OF_THE_TOOLS = ("CMakeFiles", "meson-private", "meson-logs", "meson-info")
_SOURCE = re.compile(r"\.(?:cu|c|cc|cpp|cxx)$")
# Sources are seldom included, and a generator of kernels can write thousands.
_MOST_BYTES, _MOST_BYTES_OF_SOURCES, _MOST_BEHIND_A_LINK = 64 * 2**20, 4 * 2**20, 5000


@dataclass(frozen=True)
class Link:
    """To a file of the user's, which may be edited without the build being asked again."""

    target: str


def in_project_terms(trial: Trial, text: str) -> str:
    return trial.copy.original(text).replace(trial.build, f"{STORED}/build")


def generated_files(trial: Trial, written: Sequence[str]) -> dict[str, str | Link]:
    """By their names below STORED: `tree` and the path for those in the project, `build` for the others."""
    made = [(f"tree{path}", trial.copy.of(path)) for path in written]
    made += [(os.path.relpath(path, trial.scratch), path) for path in _files_in(trial.build)]
    files: dict[str, str | Link] = {}
    size = 0
    for name, path in sorted(_through_links(trial, made), key=lambda each: bool(_SOURCE.search(each[0]))):
        if _NEVER_INCLUDED.search(name) or not trial.can_read(path) or not os.path.isfile(path):
            continue
        target = trial.copy.original(os.path.realpath(path))
        if (
            os.path.realpath(path) != path
            and not is_inside(target, str(trial.scratch))
            and target not in written
        ):
            files[name] = Link(target)
        elif size < _MOST_BYTES and (text := _new_text(trial, name, path)) is not None:
            files[name] = text
            is_bulk = name.startswith("build") and _SOURCE.search(name)
            size += len(text) * (_MOST_BYTES // _MOST_BYTES_OF_SOURCES if is_bulk else 1)
    return files


def _new_text(trial: Trial, name: str, path: str) -> str | None:
    """None for a binary file, and for one that the project has already."""
    text, original = in_project_terms(trial, trial.text(path)), name.removeprefix("tree")
    if text.startswith(SKIPPED_OUTPUT) or (not text and os.path.getsize(path)):
        return None
    return (
        None if name != original and os.path.exists(original) and text == text_or_nothing(original) else text
    )


def _files_in(top: str) -> Iterator[str]:
    """Links to folders count as files."""
    for folder, subfolders, names in os.walk(top):
        subfolders[:] = [name for name in subfolders if name not in _OF_THE_TOOLS]
        links = (name for name in subfolders if os.path.islink(os.path.join(folder, name)))
        yield from (os.path.join(folder, name) for name in (*names, *links))


def _through_links(trial: Trial, made: list[tuple[str, str]]) -> Iterator[tuple[str, str]]:
    for name, path in made:
        if not os.path.isdir(path):
            yield name, path
        elif trial.can_read(path):
            for inner in islice(_files_in(path), _MOST_BEHIND_A_LINK):
                trial.looked_at[os.path.realpath(os.path.dirname(inner))] = True
                yield name + inner.removeprefix(path), inner
