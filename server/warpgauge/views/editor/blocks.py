"""A hover as blocks of plain text, and the three ways that editors can draw them."""

from __future__ import annotations

import base64
import textwrap
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path
from typing import Literal

from warpgauge.model import Location, Occupancy
from warpgauge.views.editor.chart import svg_chart, text_chart
from warpgauge.views.editor.lanes import Lanes, svg_lanes, text_lanes
from warpgauge.views.text import (
    PAGE_WIDTH,
    aligned,
    aligned_lines,
    fenced,
    fits_page,
    markdown,
    one_line,
    shortened,
)

Style = Literal["images", "markdown", "plain"]
_TEXT_WIDTH = 76


@dataclass(frozen=True)
class Title:
    name: str
    detail: str


@dataclass(frozen=True)
class LabelledRows:
    rows: Sequence[tuple[str, str]]


@dataclass(frozen=True)
class Table:
    rows: Sequence[Sequence[str]]  # the first holds the headings


@dataclass(frozen=True)
class Chart:
    options: Sequence[Occupancy]
    chosen: int


@dataclass(frozen=True)
class Places:
    """Each row is a line of a file, and what it says. An editor that draws Markdown gets links."""

    rows: Sequence[tuple[Location, str]]


@dataclass(frozen=True)
class Details:
    """What a finding has beside its message."""

    code: str
    message: str | None  # None where the editor shows it in the same box
    lines: Sequence[str]
    places: Sequence[tuple[Location, str]]
    is_cut: bool


Block = Title | Details | Places | LabelledRows | Table | Chart | Lanes | str


def render(blocks: Sequence[Block], style: Style) -> str:
    if style == "images":
        return "\n\n".join(map(as_markdown, blocks))
    text = "\n\n".join(
        ("\n" if is_prose else "\n\n").join(map(_as_text, group))
        for is_prose, group in groupby(blocks, lambda block: isinstance(block, str))
    )
    return fenced(text) if style == "markdown" else text


def as_page(blocks: Sequence[Block]) -> str:
    """For a pane beside the source. A table that is too wide for it gives each name a line of its own."""

    def narrow(block: Block) -> str:
        if not isinstance(block, Table) or fits_page(aligned(block.rows)):
            return _as_text(block, PAGE_WIDTH)
        heading, *figures = aligned_lines([row[1:] for row in block.rows])
        named = (f"{one_line(row[0])}\n  {line}" for row, line in zip(block.rows[1:], figures, strict=True))
        return "\n".join([f"  {heading}", *named])

    return "\n\n".join(map(narrow, blocks)) + "\n"


def _as_text(block: Block, width: int = _TEXT_WIDTH) -> str:
    match block:
        case Title(name, detail):
            return one_line(f"{name} · {detail}")
        case LabelledRows(rows):
            indent = max(len(name) for name, _ in rows) + 2
            return "\n".join(_wrapped(value, name.ljust(indent), width) for name, value in rows)
        case Places(places):
            return _as_text(LabelledRows([(place_name(place), text) for place, text in places]), width)
        case Table(rows):
            return aligned(rows)
        case Chart(options, chosen):
            return text_chart(options, chosen)
        case Lanes():
            return text_lanes(block)
        case Details(code, message, lines, places, is_cut):
            beneath = [_wrapped(line, "- ", width) for line in lines]
            beneath += [textwrap.indent(_as_text(Places(places), width - 2), "  ")] if places else []
            return "\n".join([_wrapped(f"{code}: {message}", "", width), *beneath, *["  …"] * is_cut])
    return _wrapped(block, "", width)


def place_name(place: Location) -> str:
    return one_line(shortened(f"{'/'.join(Path(place.path).parts[-2:])}:{place.line}", 40))


def _wrapped(text: str, first: str, width: int) -> str:
    rest = " " * len(first)
    return textwrap.fill(
        one_line(text), width, initial_indent=first, subsequent_indent=rest, break_on_hyphens=False
    )


def as_markdown(block: Block) -> str:
    match block:
        case Title(name, detail):
            return f"**{markdown(name)}** · {markdown(detail)}"
        case LabelledRows(rows):
            return "  \n".join(f"**{markdown(name)}** {markdown(value)}" for name, value in rows)
        case Places(places):
            return "  \n".join(
                f"[{markdown(place_name(place))}]({Path(place.path).as_uri()}#L{place.line}) {markdown(text)}"
                for place, text in places
            )
        case Table(rows):
            lines = [f"| {' | '.join(map(markdown, row))} |" for row in rows]
            return "\n".join([lines[0], "|:--" + "|--:" * (len(rows[0]) - 1) + "|", *lines[1:]])
        case Chart():
            return f"![Occupancy by block size]({chart_uri(block)})"
        case Lanes():
            return f"![The {block.what} of each lane]({_image_uri(svg_lanes(block))})"
        case Details(code, message, lines, places):
            heading = as_markdown(LabelledRows([(code, message or "")]))
            return "  \n".join(
                [heading, *map(markdown, lines), *[as_markdown(Places(places))] * bool(places)]
            )
    return markdown(block)


def chart_uri(chart: Chart, width: int = 384) -> str:
    return _image_uri(svg_chart(chart.options, chart.chosen, width))


def _image_uri(svg: str) -> str:
    return f"data:image/svg+xml;base64,{base64.b64encode(svg.encode()).decode()}"
