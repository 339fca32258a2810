"""A sweep as the body of a web page: a plot of the trade-off, and the table. It holds no script."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from html import escape

from warpgauge.model.sweeps import Sweep, Variant
from warpgauge.views.editor.chart import BAR, CHOSEN, INK
from warpgauge.views.sweeps.formats import FIRST_ROW_LINE
from warpgauge.views.sweeps.table import (
    UNBEATEN,
    Column,
    Row,
    columns,
    remark,
    summary,
    title,
    values_in_words,
)
from warpgauge.views.text import percent, printable

_LEFT, _TOP, _WIDTH, _HEIGHT = 64, 10, 400, 170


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


def _text(words: str) -> str:
    return escape(printable(words))


def _cell(column: Column, variant: Variant) -> str:
    order = column.number(variant)
    return f'<td data-order="{"" if order is None else order}">{_text(column.text(variant))}</td>'


def sweep_html(sweep: Sweep, rows: Sequence[Row]) -> str:
    """`data-line` is a row's line in the text, by which its action is found. Cells sort by `data-order`."""
    shown = columns(sweep)
    heading = "".join(f'<th tabindex="0">{_text(each.heading)}</th>' for each in shown)
    body = []
    for line, row in enumerate(rows, FIRST_ROW_LINE):
        variant = row.variant
        filled = [each for each in shown if each.text(variant) or not variant.objection]
        cells = "".join(_cell(each, variant) for each in shown[: shown.index(filled[-1]) + 1])
        problem = (
            f'<td class="problem" colspan="{len(shown)}">{_text(why)}</td>'
            if (why := remark(variant))
            else ""
        )
        button = "" if why else f'<button data-line="{line}">Apply</button>'
        body.append(
            f'<tr id="line{line}"><td>{button}</td><td>{UNBEATEN * row.is_unbeaten}</td>{cells}{problem}</tr>'
        )
    return (
        f"<h3>{_text(title(sweep))}</h3>{''.join(f'<p>{_text(each)}</p>' for each in summary(sweep))}"
        f"{_plot(sweep, rows)}<table><thead><tr><td></td><td></td>{heading}</tr></thead>"
        f"<tbody>{''.join(body)}</tbody></table>"
    )


def _plot(sweep: Sweep, rows: Sequence[Row]) -> str:
    shares = {each.math_share for each in sweep.variants if not each.objection}
    across = _MATH if None not in shares and len(shares) > 1 else _REGISTERS
    across, up = (_OCCUPANCY, _TIME) if sweep.ranking else (across, _OCCUPANCY)
    points = [
        (x, y, line, row)
        for line, row in enumerate(rows, FIRST_ROW_LINE)
        if not row.variant.objection
        and (x := across.value(row.variant)) is not None
        and (y := up.value(row.variant)) is not None
    ]
    if not points:
        return ""
    low, high = min(each[0] for each in points), max(each[0] for each in points)
    margin = (high - low) / 20 or high / 10 or 1
    low, high, top = (
        max(low - margin, 0),
        high + margin,
        1 if up is _OCCUPANCY else max(each[1] for each in points) * 1.05,
    )
    floor, shapes = _TOP + _HEIGHT, []
    for share in (0, 0.25, 0.5, 0.75, 1):
        x, y = _LEFT + share * _WIDTH, floor - share * _HEIGHT
        shapes += [
            f'<path d="M{_LEFT} {y:g}h{_WIDTH}" stroke="{INK}" stroke-opacity=".3"/>',
            f'<text x="{_LEFT - 6}" y="{y + 4:g}" text-anchor="end">{up.text(share * top)}</text>',
            f'<text x="{x:g}" y="{floor + 15}">{across.text(low + share * (high - low))}</text>',
        ]
    for x, y, line, row in sorted(points, key=lambda each: each[3].is_unbeaten):
        colour = CHOSEN if row.is_unbeaten else BAR
        spills = row.variant.kernel and row.variant.kernel.spill_store_bytes
        shapes.append(
            f'<circle data-row="line{line}" cx="{_LEFT + (x - low) / (high - low) * _WIDTH:.1f}" '
            f'cy="{floor - y / top * _HEIGHT:.1f}" r="4" stroke="{colour}" fill="{colour}" '
            f'fill-opacity="{0 if spills else 0.8}">'
            f"<title>{_text(values_in_words(row.variant))}</title></circle>"
        )
    legend = f'<tspan fill="{CHOSEN}">● unbeaten</tspan> <tspan fill="{BAR}">● others</tspan> ○ spills'
    return (
        f'<svg role="img" aria-label="{up.label} by {across.label}" width="{_LEFT + _WIDTH + 24}" '
        f'viewBox="0 0 {_LEFT + _WIDTH + 24} {floor + 52}" font-size="11" fill="{INK}" text-anchor="middle">'
        f'{"".join(shapes)}<text x="{_LEFT + _WIDTH / 2:g}" y="{floor + 31}">{across.label}</text>'
        f'<text transform="translate(11 {_TOP + _HEIGHT / 2:g}) rotate(-90)">{up.label}</text>'
        f'<text x="{_LEFT + _WIDTH / 2:g}" y="{floor + 47}">{legend}</text></svg>'
    )
