"""Kernels in a list as narrow as a side bar, where the name must give way to the figures."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from warpgauge.views.text import shortened

_ROW_CHARACTERS = 32
_SHORTEST_NAME = 11
_SEPARATOR = " · "
_WARNING = re.compile(r"spill [1-9]|(?:may be )?stale|cannot launch")
_WORD_START = re.compile(r"(?<=[a-z])(?=[A-Z0-9])|(?<=_)(?!_|$)|(?<=::)")


@dataclass(frozen=True)
class NarrowRow:
    short_name: str
    figures: str  # whether they are stale, then any spill, the registers and the occupancy, as room allows
    notes: list[str]  # the hint's other parts, after the template arguments of one instance among several


def narrow_rows(kernels: Sequence[tuple[str, str]]) -> list[NarrowRow]:
    """`kernels` are pairs of a name and its hint."""
    instances = Counter(name.partition("<")[0] for name in {name for name, _ in kernels})
    starts = Counter(_start(name, at) for name in instances for at in _word_starts(name))
    rests = {name: _distinct_rest(name, starts) for name in instances}
    alike = Counter(rest[: _SHORTEST_NAME - 2] for rest in rests.values())
    rows = []
    for name, label in kernels:
        (figures, notes), function = _figures_and_notes(label), name.partition("<")[0]
        room, rest = max(_ROW_CHARACTERS - len(figures), _SHORTEST_NAME), rests[function]
        if len(name) > room:
            if instances[function] > 1:
                notes.insert(0, name.removeprefix(function).replace(", ", ","))
            name = _cut(function, rest, room, is_distinct=alike[rest[: _SHORTEST_NAME - 2]] == 1)
        rows.append(NarrowRow(name, figures, notes))
    return rows


def _figures_and_notes(label: str) -> tuple[str, list[str]]:
    """Notes can be folded away, and without its warning a row with fewer registers reads as improved."""
    parts = label.split(_SEPARATOR)
    shown = [part for part in parts if _WARNING.match(part)]
    for part in (parts[0], *(each for each in parts if "%" in each)):
        if shown and len(_SEPARATOR.join([*shown, part])) > _ROW_CHARACTERS - _SHORTEST_NAME:
            break
        shown.append(part)
    return _SEPARATOR.join(filter(shown.__contains__, parts)), [part for part in parts if part not in shown]


def _word_starts(name: str) -> list[int]:
    return [found.start() for found in _WORD_START.finditer(name)]


def _start(name: str, end: int) -> str:
    return name[:end].rstrip("_")


def _distinct_rest(name: str, starts: Counter[str]) -> str:
    """The name without the first words that it shares with another."""
    return name[max((at for at in _word_starts(name) if starts[_start(name, at)] > 1), default=0) :]


def _cut(name: str, rest: str, room: int, is_distinct: bool) -> str:
    if len(name) <= room:
        return name
    if rest == name:
        return f"{name[: room - 1]}…" if is_distinct else shortened(name, room)
    # The start of the name gets what is left, and some room of its own if only it tells two names apart.
    head = name[: max(room - len(rest) - 1, 0 if is_distinct else room // 3)]
    short = f"{head}…{rest}"
    return short if len(short) <= room else f"{short[: room - 1]}…"
