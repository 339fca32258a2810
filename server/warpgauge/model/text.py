"""Places in source text, and changes of it."""

from __future__ import annotations

from dataclasses import dataclass


@dataclass(frozen=True)
class Location:
    path: str
    line: int
    column: int = 1
    end_column: int | None = None  # None reaches to the end of the line


@dataclass(frozen=True)
class Edit:
    """Puts `text` between two offsets of a file's text."""

    start: int
    end: int
    text: str
