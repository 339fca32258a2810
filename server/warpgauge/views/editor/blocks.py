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
from warpgauge.views.text import aligned, fenced, markdown, one_line, shortened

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


Block = Title | Places | LabelledRows | Table | Chart | str


def render(blocks: Sequence[Block], style: Style) -> str:
    if style == "images":
        return "\n\n".join(map(_as_markdown, blocks))
    text = "\n\n".join(
        ("\n" if is_prose else "\n\n").join(map(_as_text, group))
        for is_prose, group in groupby(blocks, lambda block: isinstance(block, str))
    )
    return fenced(text) if style == "markdown" else text


def _as_text(block: Block) -> str:
    match block:
        case Title(name, detail):
            return one_line(f"{name} · {detail}")
        case LabelledRows(rows):
            indent = max(len(name) for name, _ in rows) + 2
            return "\n".join(_wrapped(value, name.ljust(indent)) for name, value in rows)
        case Places(places):
            return _as_text(LabelledRows([(_place(place), text) for place, text in places]))
        case Table(rows):
            return aligned(rows)
        case Chart(options, chosen):
            return text_chart(options, chosen)
    return _wrapped(block, "")


def _place(place: Location) -> str:
    return one_line(shortened(f"{'/'.join(Path(place.path).parts[-2:])}:{place.line}", 40))


def _wrapped(text: str, first: str) -> str:
    rest = " " * len(first)
    return textwrap.fill(
        one_line(text), _TEXT_WIDTH, initial_indent=first, subsequent_indent=rest, break_on_hyphens=False
    )


def _as_markdown(block: Block) -> str:
    match block:
        case Title(name, detail):
            return f"**{markdown(name)}** · {markdown(detail)}"
        case LabelledRows(rows):
            return "  \n".join(f"**{markdown(name)}** {markdown(value)}" for name, value in rows)
        case Places(places):
            return "  \n".join(
                f"[{markdown(_place(place))}]({Path(place.path).as_uri()}#L{place.line}) {markdown(text)}"
                for place, text in places
            )
        case Table(rows):
            lines = [f"| {' | '.join(map(markdown, row))} |" for row in rows]
            return "\n".join([lines[0], "|:--" + "|--:" * (len(rows[0]) - 1) + "|", *lines[1:]])
        case Chart(options, chosen):
            image = base64.b64encode(svg_chart(options, chosen).encode()).decode()
            return f"![Occupancy by block size](data:image/svg+xml;base64,{image})"
    return markdown(block)
