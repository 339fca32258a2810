"""Whether the compilers that a build names can be used, and what is said where others take their place."""

from __future__ import annotations

import os
import re
import shutil
from dataclasses import replace

from warpgauge.model import CaveatKind
from warpgauge.project.flags.source import FileFlags
from warpgauge.project.project import Project
from warpgauge.project.trust import host_program, outside_project
from warpgauge.toolchain.discovery import installed_nvccs, is_same_toolkit
from warpgauge.toolchain.options import Option, values

_NVCC = re.compile(r"nvcc(?:-[\d.]+)?(?:\.exe)?")


def with_builds_nvcc(project: Project, flags: FileFlags, word: str) -> FileFlags:
    """`word` is the compiler as the build's command spells it."""
    if project.settings.nvcc or word.removesuffix(".exe") == "nvcc":
        return flags
    if not _NVCC.fullmatch(os.path.basename(word)):
        return flags.with_caveat(CaveatKind.COMPILER_WRAPPER, word)
    path = os.path.join(flags.directory, word) if os.sep in word else shutil.which(word)
    if path:
        project.watched.add(path)
    if not path or not shutil.which(path):
        return flags.with_caveat(CaveatKind.MISSING_COMPILER, word)
    if usable := path if project.settings.trusted else _outside_or_copy(path, project.untrusted_folders):
        return replace(flags, nvcc=usable)
    return flags.with_caveat(CaveatKind.UNTRUSTED_COMPILER, word)


def _outside_or_copy(path: str, roots: tuple[str, ...]) -> str | None:
    """The machine's own nvcc that `path` is, links to, or is a copy of. Nothing is run to find out."""
    for spelling in (path, os.path.realpath(path)):
        if _NVCC.fullmatch(os.path.basename(spelling)) and (found := outside_project(spelling, roots)):
            return found
    for rank, installed in enumerate(installed_nvccs()):
        # The first compiles anyway, even from an active environment inside the project.
        if (rank == 0 or outside_project(installed, roots)) and is_same_toolkit(path, installed):
            return installed
    return None


def with_host_compiler_marked(flags: FileFlags, wanted: Option | None) -> FileFlags:
    """`wanted` is the -ccbin that nvcc would obey. Its macros and its library reach device code."""
    if wanted is None or wanted not in flags.dropped:
        return flags
    used = values(flags.options, "ccbin")[-1:] or [os.environ.get("NVCC_CCBIN") or "gcc"]
    program = shutil.which(host_program(wanted.value or ""))
    if program is None:
        return flags.with_caveat(CaveatKind.MISSING_COMPILER, wanted.value or "")
    if _driver(program) == _driver(host_program(used[0])):
        return flags
    return flags.with_caveat(CaveatKind.UNTRUSTED_COMPILER, wanted.value or "")


def _driver(program: str) -> str:
    """The same for every link to a compiler, and for its C and C++ drivers, which preprocess alike."""
    folder, name = os.path.split(os.path.realpath(shutil.which(program) or program))
    return os.path.join(folder, re.sub(r"\b[gc]\+\+", "gcc", name))
