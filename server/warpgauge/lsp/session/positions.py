"""Converts our lines and characters, counted from 1, to the client's lines and code units, from 0."""

from __future__ import annotations

from lsprotocol import types

from warpgauge.model import Location
from warpgauge.source.text import Lines, Span

_CODECS = {"utf-8": ("utf-8", 1), "utf-16": ("utf-16-le", 2), "utf-32": ("utf-32-le", 4)}


class Positions:
    """`has_mark` says that the client's text starts with a byte-order mark, which `text` lacks."""

    def __init__(self, text: str, encoding: str, has_mark: bool = False) -> None:
        self.lines = Lines(text)
        self._codec, self._unit_bytes = _CODECS[encoding]
        self._mark = "\ufeff" if has_mark else ""

    def at(self, line: int, column: int | None = None) -> types.Position:
        """Without a column, the end of the line."""
        line = min(line, len(self.lines)) if line > 1 else 1
        before = (self._mark if line == 1 else "") + self.lines[line][
            : None if column is None else column - 1
        ]
        return types.Position(line - 1, len(before.encode(self._codec, "surrogatepass")) // self._unit_bytes)

    def offset_in_line(self, position: types.Position) -> int:
        """How many characters of its line stand before a position."""
        mark = "" if position.line else self._mark
        units = (mark + self.lines[position.line + 1]).encode(self._codec, "surrogatepass")
        before = units[: position.character * self._unit_bytes].decode(self._codec, "ignore")
        return max(len(before) - len(mark), 0)

    def of_location(self, location: Location) -> types.Range:
        return types.Range(
            self.at(location.line, location.column), self.at(location.line, location.end_column)
        )

    def of_span(self, span: Span) -> types.Range:
        return types.Range(self._of_offset(span.start), self._of_offset(span.end))

    def _of_offset(self, offset: int) -> types.Position:
        line = self.lines.line_of(offset)
        return self.at(line, offset - self.lines.span(line).start + 1)
