"""What every reader of a build gives: the compile commands of a file, and what it could not work out."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass

from warpgauge.model import Location


@dataclass(frozen=True)
class Word:
    """One argument of a command, as the compiler receives it."""

    text: str
    origin: Location | None = None  # the line that wrote it; None where the build system adds it


@dataclass(frozen=True)
class Unknown:
    """Something that only running the build would tell, or a construct that the reader does not know."""

    location: Location
    what: str  # completes "Makefile:12 …", as in "takes flags from `$(shell …)`"
    # Set where it can only define or undefine these macros. It leaves no mark unless the code names one.
    macros: frozenset[str] | None = None
    # Set where it can only add include folders. It leaves no mark unless a header is missing.
    is_include_path: bool = False
    # Set where it is a header that the build writes. It leaves no mark unless that is included.
    header: str | None = None

    @property
    def may_change_anything(self) -> bool:
        return self.macros is None and not self.is_include_path and self.header is None


@dataclass(frozen=True)
class BuildCommand:
    directory: str
    words: tuple[Word, ...]  # from the compiler on; the best guess where something is unknown
    unknowns: tuple[Unknown, ...] = ()  # only those that can reach this command
    needed_options: tuple[str, ...] = ()  # what the default build must be given to build the file at all
    notes: tuple[str, ...] = ()


@dataclass(frozen=True)
class Reading:
    """What one script, with all that it includes, says about one file."""

    commands: tuple[
        BuildCommand, ...
    ] = ()  # none if it does not compile the file; the default target's first
    obstacle: Unknown | None = None  # with no commands: why it may compile the file all the same


def compiles_all_as_cuda(words: Sequence[str]) -> bool:
    """With `-x cu`, a source's suffix does not matter."""
    return bool(re.search(r"(?:^| )--?x[ =]?cu(?:da)?(?: |$)", " ".join(words)))
