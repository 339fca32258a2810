"""A sweep's trade-off as an SVG plot. Rows that would cover each other share one labelled point."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from html import escape
from itertools import groupby
from typing import NamedTuple

from warpgauge.model.sweeps import Sweep, Variant
from warpgauge.views.editor.chart import BAR, CHOSEN, INK
from warpgauge.views.sweeps.table import Row, values_in_words
from warpgauge.views.text import percent, printable

_LEFT, _TOP, _WIDTH, _HEIGHT, _RIGHT = 56, 24, 400, 200, 24
_FLOOR = _TOP + _HEIGHT
_CLOSEST = 14  # pixels between the centres of two points
_LETTER, _LINE = 6.6, 12  # a label's room, in pixels
_MOST_RUNS, _MOST_IN_TOOLTIP = 4, 20


@dataclass(frozen=True)
class _Axis:
    label: str
    value: Callable[[Variant], float | None]
    text: Callable[[float], str]


_OCCUPANCY = _Axis("occupancy", lambda each: each.occupancy.occupancy if each.occupancy else None, percent)
_TIME = _Axis(
    "time, µs",
    lambda each: each.microseconds,
    lambda value: f"{value:,.0f}" if value >= 100 else f"{value:.3g}",
)
_MATH = _Axis("math share of the inner loop", lambda each: each.math_share, percent)
_REGISTERS = _Axis("registers", lambda each: each.kernel.registers if each.kernel else None, "{:.0f}".format)


class _Box(NamedTuple):
    left: float
    top: float
    right: float
    bottom: float

    def overlaps(self, other: _Box) -> bool:
        is_beside = self.right <= other.left or other.right <= self.left
        return not is_beside and self.top < other.bottom and other.top < self.bottom


@dataclass(frozen=True)
class _Point:
    x: float
    y: float
    rows: dict[int, Row]  # by their numbers in the table

    @property
    def radius(self) -> int:
        return 4 if len(self.rows) == 1 else 7

    @property
    def is_current(self) -> bool:
        return any(row.is_current for row in self.rows.values())

    @property
    def is_unbeaten(self) -> bool:
        return any(row.is_unbeaten for row in self.rows.values())


def plot(sweep: Sweep, rows: Sequence[Row]) -> str:
    shares = {each.math_share for each in sweep.variants if not each.objection}
    across = _MATH if None not in shares and len(shares) > 1 else _REGISTERS
    across, up = (_OCCUPANCY, _TIME) if sweep.ranking else (across, _OCCUPANCY)
    values = [
        (x, y, number, row)
        for number, row in enumerate(rows, 1)
        if not row.variant.objection
        and (x := across.value(row.variant)) is not None
        and (y := up.value(row.variant)) is not None
    ]
    if not values:
        return ""
    low, high = min(each[0] for each in values), max(each[0] for each in values)
    margin, highest = (high - low) / 12 or high / 10 or 1, max(each[1] for each in values)
    low, high = max(low - margin, 0), high + margin
    top = (math.ceil(highest * 5) / 5 if up is _OCCUPANCY else highest * 1.05) or 1

    points: list[_Point] = []
    for x, y, number, row in values:
        place = _LEFT + (x - low) / (high - low) * _WIDTH, _FLOOR - y / top * _HEIGHT
        if near := next((each for each in points if math.dist(place, (each.x, each.y)) < _CLOSEST), None):
            near.rows[number] = row
        else:
            points.append(_Point(*place, {number: row}))

    shapes = []
    for share in (0, 0.25, 0.5, 0.75, 1):
        x, y = _LEFT + share * _WIDTH, _FLOOR - share * _HEIGHT
        shapes += [
            f'<path d="M{_LEFT} {y:g}h{_WIDTH}" stroke="{INK}" stroke-opacity=".3"/>',
            f'<text x="{_LEFT - 6}" y="{y + 4:g}" text-anchor="end">{up.text(share * top)}</text>',
            f'<text x="{x:g}" y="{_FLOOR + 15}">{across.text(low + share * (high - low))}</text>',
        ]
    shapes += [*map(_dot, points), *_labels(points)]
    legend = f'<tspan fill="{CHOSEN}">● unbeaten</tspan> <tspan fill="{BAR}">● others</tspan> ○ spills'
    legend += " ◎ now" * any(each.is_current for each in points)
    legend += " · a figure in a point counts its rows" * (len(points) < len(values))
    width, middle = _LEFT + _WIDTH + _RIGHT, _LEFT + _WIDTH // 2
    return (
        f'<svg role="img" aria-label="{up.label} by {across.label}" width="{width}" '
        f'viewBox="0 0 {width} {_FLOOR + 52}" font-size="11" fill="{INK}" text-anchor="middle">'
        f'{"".join(shapes)}<text x="{middle}" y="{_FLOOR + 31}">{across.label}</text>'
        f'<text transform="translate(11 {_TOP + _HEIGHT // 2}) rotate(-90)">{up.label}</text>'
        f'<text x="{middle}" y="{_FLOOR + 47}">{legend}</text></svg>'
    )


def _dot(point: _Point) -> str:
    colour, count = CHOSEN if point.is_unbeaten else BAR, len(point.rows)
    spills = all(row.variant.kernel and row.variant.kernel.spill_store_bytes for row in point.rows.values())
    named = [f"#{number} {values_in_words(row.variant)}" for number, row in point.rows.items()]
    tooltip = "\n".join(named[:_MOST_IN_TOOLTIP] + ["…"] * (count > _MOST_IN_TOOLTIP))
    centre = f'cx="{point.x:.1f}" cy="{point.y:.1f}"'
    ring = f'<circle {centre} r="{point.radius + 3}" fill="none" stroke="currentColor"/>' * point.is_current
    figure = f'<text y="3" font-size="9" fill="{colour if spills else "#000"}">{count}</text>' * (count > 1)
    return (
        f'<g data-rows="{" ".join(map(str, point.rows))}"><title>{escape(printable(tooltip))}</title>{ring}'
        f'<circle {centre} r="{point.radius}" stroke="{colour}" fill="{colour}" '
        f'fill-opacity="{int(not spills)}"/>'
        f'<g transform="translate({point.x:.1f} {point.y:.1f})">{figure}</g></g>'
    )


def _labels(points: Sequence[_Point]) -> Iterator[str]:
    """Each point gets its rows' numbers first, and then its values where they have room."""
    dots = [_Box(p.x - p.radius, p.y - p.radius, p.x + p.radius, p.y + p.radius) for p in points]
    by_weight = sorted(enumerate(points), key=lambda each: (not each[1].is_current, not each[1].is_unbeaten))
    placed: dict[int, tuple[_Box, str]] = {}
    for wording in (_numbers, _numbers_and_values):
        for index, point in by_weight:
            words = wording(point)
            taken = [*dots, *(box for other, (box, _) in placed.items() if other != index)]
            free = (box for box in _boxes_around(point, words) if not any(map(box.overlaps, taken)))
            if box := next(free, None):
                placed[index] = box, words
    for index, (box, words) in placed.items():
        x = points[index].x
        anchor, start = ("start", box.left) if box.left >= x - _CLOSEST else ("end", box.right)
        anchor, start = ("middle", x) if math.isclose(box.left + box.right, 2 * x) else (anchor, start)
        yield (
            f'<text class="label" x="{start:.1f}" y="{box.bottom - 2:.1f}" text-anchor="{anchor}" '
            f'fill="currentColor">{escape(printable(words))}</text>'
        )


def _boxes_around(point: _Point, words: str) -> Iterator[_Box]:
    width, gap = len(words) * _LETTER, point.radius + 5
    corners = [(point.x + gap, point.y - _LINE / 2), (point.x - gap - width, point.y - _LINE / 2)]
    lefts = point.x - width / 2, point.x - point.radius, point.x + point.radius - width
    corners += [(left, top) for left in lefts for top in (point.y - gap - _LINE, point.y + gap)]
    for left, top in corners:
        if _LEFT <= left <= _LEFT + _WIDTH + _RIGHT - width and top + _LINE <= _FLOOR:
            yield _Box(left, top, left + width, top + _LINE)


def _numbers(point: _Point) -> str:
    """Such as "#1–3, 7"."""
    groups = groupby(enumerate(point.rows), key=lambda each: each[1] - each[0])
    runs = [[number for _, number in group] for _, group in groups]
    written = [f"{run[0]}–{run[-1]}" if run[1:] else str(run[0]) for run in runs]
    return "#" + ", ".join(written[:_MOST_RUNS]) + "…" * bool(written[_MOST_RUNS:])


def _numbers_and_values(point: _Point) -> str:
    """With the values that all its rows have."""
    first, *others = (row.variant.values for row in point.rows.values())
    shared = [
        f"{name}={value}" for name, value in first.items() if all(each[name] == value for each in others)
    ]
    return " ".join([_numbers(point), *shared])
