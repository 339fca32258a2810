"""A sweep as text that fits a window beside the source."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from warpgauge.model.sweeps import Sweep
from warpgauge.views.sweeps.table import Column, Row, columns, legend, marks, remark, summary, title
from warpgauge.views.text import aligned_lines, one_line, shortened, wrapped

_INDENT = " " * 4


@dataclass(frozen=True)
class SweepPage:
    text: str
    lines_of_rows: list[range]  # from 0


def sweep_page(sweep: Sweep, rows: Sequence[Row], width: int) -> SweepPage:
    """Too wide a table gets brief cells, then states once what all rows share, then wraps its rows."""

    def table(shown: Sequence[Column], with_marks: bool = True) -> list[str]:
        cells = [[each.heading for each in shown]]
        cells += [[each.text(row.variant) for each in shown] for row in rows]
        starts = ["", *map(marks, rows)] if with_marks else [_INDENT] * len(cells)
        return aligned_lines([[start, *own] for start, own in zip(starts, cells, strict=True)])

    def fits(lines: Sequence[str]) -> bool:
        return max(map(len, lines)) <= width

    shown, notes = columns(sweep), [*summary(sweep), *legend(rows)]
    if not fits(table(shown)):
        shown = [each.brief or each for each in shown]
    if not fits(table(shown)) and (shared := _shared_by_all(shown[len(sweep.names) :], rows)):
        shown = [each for each in shown if each not in shared]
        notes.insert(0, f"In every row: {', '.join(f'{c.heading} {text}' for c, text in shared.items())}.")
    layers: list[list[str]] = []
    while shown:
        counts = range(len(shown), 1, -1)
        count = next((n for n in counts if fits(table(shown[:n], not layers))), 1)
        layers.append(table(shown[:count], not layers))
        shown = shown[count:]

    headings, *bodies = zip(*layers, strict=True)
    lines, lines_of_rows = [*wrapped(one_line(title(sweep)), width), "", *headings], []
    for row, body in zip(rows, bodies, strict=True):
        start, why = len(lines), shortened(one_line(remark(row.variant)), 200)
        lines += filter(None, body)
        lines += [_INDENT + line for line in wrapped(why and f"✖ {why}", width - len(_INDENT))]
        lines_of_rows.append(range(start, len(lines)))
    lines += ["", *(line for note in notes for line in wrapped(one_line(note), width))]
    return SweepPage("".join(f"{line}\n" for line in lines), lines_of_rows)


def _shared_by_all(figures: Sequence[Column], rows: Sequence[Row]) -> dict[Column, str]:
    texts = {each: {each.text(row.variant) for row in rows} - {""} for each in figures}
    return {column: own.pop() for column, own in texts.items() if len(own) == 1}
