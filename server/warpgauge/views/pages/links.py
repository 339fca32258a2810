"""Text whose lines lead to lines of the source."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from warpgauge.model import Location
from warpgauge.source.text import Lines, code_only
from warpgauge.views.text import one_line

_LONGEST_STATEMENT = 8  # lines


class Line(NamedTuple):
    text: str
    place: Location | None  # where it leads
    related: tuple[Location, ...] = ()  # these lead to it too, such as the calls that it was inlined at


@dataclass(frozen=True)
class Link:
    """The lines of a page that go with one source line. Each run is its first and last line, from 0."""

    own: list[list[int]] = field(default_factory=list)
    related: list[list[int]] = field(default_factory=list)


@dataclass(frozen=True)
class LinkedText:
    text: str
    links: Mapping[tuple[str, int], Link] = field(default_factory=dict)  # by path and line


def linked(lines: Iterable[str | Line]) -> LinkedText:
    texts: list[str] = []
    links: dict[tuple[str, int], Link] = {}

    def link_of(place: Location) -> Link:
        return links.setdefault((place.path, place.line), Link())

    for number, line in enumerate(lines):
        texts.append(one_line(line if isinstance(line, str) else line.text))
        if isinstance(line, Line) and line.place:
            _extend(link_of(line.place).own, number)
            for place in set(line.related) - {line.place}:
                _extend(link_of(place).related, number)
    return LinkedText("".join(f"{text}\n" for text in texts), links)


def over_whole_statements(content: LinkedText, sources: Mapping[str, str]) -> LinkedText:
    """The compiler names one line of a statement. Its other lines then lead to the same code."""
    codes = {path: Lines(code_only(text)) for path, text in sources.items()}

    def goes_on(path: str, line: int) -> bool:
        return 1 <= line < len(codes[path]) and codes[path][line].rstrip()[-1:] not in ("", *";{})")

    links = dict(content.links)
    for (path, line), link in content.links.items():
        first = last = line
        while line - first < _LONGEST_STATEMENT and goes_on(path, first - 1):
            first -= 1
        while last - line < _LONGEST_STATEMENT and goes_on(path, last):
            last += 1
        for other in range(first, last + 1):
            if (path, other) not in content.links:
                links.setdefault((path, other), Link()).related.extend([*link.own, *link.related])
    return LinkedText(content.text, links)


def _extend(runs: list[list[int]], number: int) -> None:
    if runs and runs[-1][1] == number - 1:
        runs[-1][1] = number
    else:
        runs.append([number, number])
