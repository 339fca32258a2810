"""Marks figures for what a build script left open, where the compile shows that it could matter."""

from __future__ import annotations

import os
import re
from dataclasses import replace
from functools import lru_cache

from warpgauge.base.files import Stamp, stamp, text_or_nothing
from warpgauge.engine.backends.nvcc.guessing import Guess
from warpgauge.project.flags.guesses import is_host_library
from warpgauge.project.flags.scripts import caveat_of
from warpgauge.project.flags.source import FileFlags
from warpgauge.project.project import Project
from warpgauge.source.directives import includes
from warpgauge.source.text import without_comments
from warpgauge.toolchain.compiled import Compiled
from warpgauge.toolchain.options import values
from warpgauge.toolchain.staging.include_graph import includes_on_disk
from warpgauge.toolchain.unit import Unit


def with_unknowns_that_matter(
    flags: FileFlags, guess: Guess, compiled: Compiled, unit: Unit, project: Project
) -> FileFlags:
    lacks_header = bool(guess.options) or not all(map(is_host_library, guess.headers))
    matter = (
        unknown
        for unknown in flags.unknowns
        if (unknown.is_include_path and lacks_header)
        or (unknown.header and _is_included(unknown.header, compiled, unit))
        or (unknown.macros and _is_named(unknown.macros, compiled, unit))
    )
    # They go first, since a caveat that is certain to matter is the one to show.
    return replace(flags, caveats=(*(caveat_of(project, each) for each in matter), *flags.caveats))


def _is_included(header: str, compiled: Compiled, unit: Unit) -> bool:
    found = (
        includes(unit.texts[path]) if path in unit.texts else includes_on_disk(path)
        for path in compiled.files
    )
    names = [*values(unit.options, "include"), *(include.name for each in found for include in each)]
    return header in map(os.path.basename, names)


def _is_named(macros: frozenset[str], compiled: Compiled, unit: Unit) -> bool:
    """By any file that was read, or by the value of another macro."""
    pattern = re.compile("|".join(rf"{re.escape(each)}\b(?<!\w{re.escape(each)})" for each in sorted(macros)))
    if any(pattern.search(each.partition("=")[2]) for each in values(unit.options, "D")):
        return True
    return any(
        _holds(unit.texts[path], pattern) if path in unit.texts else _file_holds(path, stamp(path), pattern)
        for path in (*compiled.files, *compiled.library_files)
    )


def _holds(text: str, pattern: re.Pattern[str]) -> bool:
    return bool(pattern.search(text) and pattern.search(without_comments(text)))


@lru_cache(maxsize=16384)
def _file_holds(path: str, _: Stamp, pattern: re.Pattern[str]) -> bool:
    return _holds(text_or_nothing(path), pattern)
