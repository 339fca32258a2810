"""A sweep as the body of a web page: a plot of the trade-off, and the table. It holds no script."""

from __future__ import annotations

from collections.abc import Sequence
from html import escape

from warpgauge.model.sweeps import Sweep, Variant
from warpgauge.views.sweeps.plot import plot
from warpgauge.views.sweeps.table import Column, Row, columns, legend, marks, remark, summary, title
from warpgauge.views.text import printable


def _text(words: str) -> str:
    return escape(printable(words))


def _either(whole: str, brief: str) -> str:
    """The page shows the brief words where the table would be too wide."""
    if whole == brief:
        return _text(whole)
    whole, brief = _text(whole), _text(brief)
    return f'<span class="whole">{whole}</span><span class="brief" title="{whole}">{brief}</span>'


def _cell(column: Column, variant: Variant) -> str:
    order, words = (
        column.number(variant),
        _either(column.text(variant), (column.brief or column).text(variant)),
    )
    return f'<td data-order="{"" if order is None else order}">{words}</td>'


def sweep_html(sweep: Sweep, rows: Sequence[Row], lines_of_rows: Sequence[range]) -> str:
    """`data-line` is a row's line in the text, by which its action is found. Cells sort by `data-order`."""
    shown = columns(sweep)
    headings = ["#", *(_either(each.heading, (each.brief or each).heading) for each in shown)]
    heading = "".join(f'<th tabindex="0">{each}</th>' for each in headings)
    body = []
    for number, (row, lines) in enumerate(zip(rows, lines_of_rows, strict=True), 1):
        variant, why = row.variant, remark(row.variant)
        filled = [each for each in shown if each.text(variant) or not variant.objection]
        cells = "".join(_cell(each, variant) for each in shown[: shown.index(filled[-1]) + 1])
        button = "" if why or row.is_current else f'<button data-line="{lines.start}">Apply</button>'
        problem = f'<tr><td></td><td class="problem" colspan="{len(shown) + 2}">✖ {_text(why)}</td></tr>'
        body.append(
            f'<tbody id="row{number}" aria-current="{str(row.is_current).lower()}"><tr><td>{button}</td>'
            f'<td>{marks(row)}</td><td class="number" data-order="{number}">{number}</td>'
            f"{cells}</tr>{problem * bool(why)}</tbody>"
        )
    notes = "".join(f"<p>{_text(each)}</p>" for each in (*summary(sweep), *legend(rows)))
    return (
        f"<section><h3>{_text(title(sweep))}</h3>{plot(sweep, rows)}{notes}</section>"
        f"<table><thead><tr><td></td><td></td>{heading}</tr></thead>{''.join(body)}</table>"
    )
