"""What every source of flags gives."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Protocol

from warpgauge.model import Caveat, CaveatKind, FlagOrigin
from warpgauge.project.project import Project
from warpgauge.project.targets import ARCH_OPTIONS
from warpgauge.toolchain.options import Options, values


@dataclass(frozen=True)
class FileFlags:
    """How one file is compiled."""

    path: str
    options: Options = ()
    origins: tuple[FlagOrigin, ...] = ()
    is_the_builds: bool = False  # the flags are a compile command's, so nothing is left to guess
    nvcc: str | None = None  # the build's own compiler
    caveats: tuple[Caveat, ...] = ()  # what is left open
    dropped: Options = ()
    notes: tuple[str, ...] = ()

    def with_caveat(self, kind: CaveatKind, subject: str = "") -> FileFlags:
        return replace(self, caveats=(*self.caveats, Caveat(kind, subject)))

    def with_note(self, note: str) -> FileFlags:
        return replace(self, notes=(*self.notes, note))


class FlagSource(Protocol):
    def __call__(self, project: Project, path: str) -> FileFlags | None:
        """None where this source says nothing about the file. It runs nothing of the project's."""


def overridden(options: Options, later: Options) -> Options:
    """A later choice of architecture replaces an earlier one whole, as does an option with one value."""
    names = {option.name for option in later} & {"std", "rdc", "maxrregcount", "ccbin", "O"}
    if values(later, *ARCH_OPTIONS):
        names.update(ARCH_OPTIONS)
    return (*(option for option in options if option.name not in names), *later)
