"""A hover that fits VS Code's box, which is 750 by 250 pixels however large the window is.

The chart stands beside the text. What still does not fit is left to a page that the title links to.
"""

from __future__ import annotations

import textwrap
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from enum import IntEnum

from warpgauge.model import Finding
from warpgauge.views.editor.blocks import (
    Block,
    Chart,
    LabelledRows,
    Places,
    Table,
    Title,
    as_markdown,
    chart_uri,
    place_name,
    render,
)
from warpgauge.views.editor.lanes import Lanes
from warpgauge.views.text import markdown

# In pixels. Findings under the pointer share the box, and bring a row of buttons.
_ROOM, _LINE, _AROUND_FINDING, _BUTTONS, _CHART_WIDTH = 240, 19, 8, 24, 190
# In characters of a wide font.
_COLUMNS, _COLUMNS_BESIDE_CHART, _COLUMNS_OF_FINDING = 96, 62, 84
_SPACES_PER_CHARACTER = 1.65
_CHART_LINES = 4
_MOST_RELATED = 3
_MAIN_FIGURES = ("Registers", "Spills", "Occupancy", "Fails", "Cost")


class _Rank(IntEnum):
    """What is kept first."""

    HEADING = 0
    MAIN_FIGURE = 1
    FIGURE = 2
    REMARK = 3
    INSTANCE = 4
    PLACE = 5


@dataclass(frozen=True)
class _Item:
    rank: _Rank
    words: str  # as they are read
    drawn: str  # as Markdown
    kind: type | None = None  # items of one kind may share a line

    def joined(self, gap: str, words: str, drawn: str) -> _Item:
        return replace(self, words=self.words + gap + words, drawn=self.drawn + gap + drawn)


def compact(blocks: Sequence[Block], findings: Sequence[Finding], whole: str) -> str:
    """`findings` are those that the editor puts into the same box. `whole` is the link to the page."""
    room = (_ROOM - sum(map(_pixels, findings)) - _BUTTONS * bool(findings)) // _LINE
    if room < 1:  # the findings alone make the box scroll
        return render(blocks, "images")
    chart = next((block for block in blocks if isinstance(block, Chart) and room > _CHART_LINES), None)
    items = list(_items(blocks))
    lines, height = _laid_out(items, bool(chart), share_lines=False)
    if height > room:
        lines, height = _laid_out(items, bool(chart), share_lines=True)
    if height > room:
        items[0] = items[0].joined(" · ", "Show all", f"[Show all]({whole})")
    while height > room and items[1:]:
        del items[max(range(1, len(items)), key=lambda index: (items[index].rank, index))]
        lines, height = _laid_out(items, bool(chart), share_lines=True)
    first, *rest = (line.drawn for line in lines)
    if chart:
        # The box is as wide as the chart and the first line, so that line makes room for the next ones.
        wanted = min(max(len(line.words) for line in lines[:_CHART_LINES]) + 4, _COLUMNS_BESIDE_CHART)
        filler = "\N{NO-BREAK SPACE}" * int((wanted - len(lines[0].words)) * _SPACES_PER_CHARACTER)
        source = chart_uri(chart, _CHART_WIDTH)
        first = f'<img align="right" alt="Occupancy by block size" src="{source}">{first}{filler}'
    return "  \n".join([first, *rest])


def shortened_finding(finding: Finding) -> Finding:
    """With so few related lines that the box has room for the figures too."""
    return replace(finding, related=finding.related[:_MOST_RELATED])


def _pixels(finding: Finding) -> int:
    paragraphs = [f"{finding.message} warpgauge({finding.code})"]
    paragraphs += [
        f"{place_name(each.location)}: {each.message}" for each in shortened_finding(finding).related
    ]
    return sum(len(textwrap.wrap(each, _COLUMNS_OF_FINDING)) * _LINE + _AROUND_FINDING for each in paragraphs)


def _laid_out(items: Sequence[_Item], has_chart: bool, share_lines: bool) -> tuple[list[_Item], int]:
    """The lines, and how many the editor makes of them."""
    lines: list[_Item] = []
    height = left = 0
    for item in items:
        if (
            share_lines
            and lines
            and item.kind
            and item.kind is lines[-1].kind
            and len(item.words) + 2 <= left
        ):
            lines[-1] = lines[-1].joined("\N{EM SPACE}", item.words, item.drawn)
            left -= len(item.words) + 2
            continue
        columns = _COLUMNS_BESIDE_CHART if has_chart and height < _CHART_LINES else _COLUMNS
        wrapped = textwrap.wrap(item.words, columns) or [""]
        lines.append(item)
        height, left = height + len(wrapped), columns - len(wrapped[-1])
    return lines, height


def _items(blocks: Sequence[Block]) -> Iterator[_Item]:
    # What comes before the first figures says whose they are, and how far to trust them.
    has_figures = is_later_instance = False
    titled = ""  # its figures stand above, so it needs no row
    for block in blocks:
        match block:
            case Title(name, detail):
                is_later_instance, titled = has_figures, name
                rank = _Rank.INSTANCE if is_later_instance else _Rank.HEADING
                yield _Item(rank, f"{name} · {detail}", as_markdown(block))
            case LabelledRows(rows):
                has_figures = True
                for name, value in rows:
                    rank = _Rank.MAIN_FIGURE if name in _MAIN_FIGURES else _Rank.FIGURE
                    yield _labelled(_Rank.INSTANCE if is_later_instance else rank, name, value, LabelledRows)
            case Lanes():
                # The picture is two lines high.
                words = "x" * (_COLUMNS + 1)
                yield _Item(
                    _Rank.INSTANCE if is_later_instance else _Rank.MAIN_FIGURE, words, as_markdown(block)
                )
            case Table(rows):
                yield from (each for each in _table_items(rows) if not each.words.startswith(f"{titled} "))
            case Places(places):
                for place, text in places:
                    drawn = as_markdown(Places([(place, text)]))
                    yield _Item(_Rank.PLACE, f"{place_name(place)} {text}", drawn, Places)
            case str():
                yield _Item(_Rank.REMARK if has_figures else _Rank.HEADING, block, markdown(block), str)


def _labelled(rank: _Rank, name: str, value: str, kind: type) -> _Item:
    return _Item(rank, f"{name} {value}", as_markdown(LabelledRows([(name, value)])), kind)


def _table_items(table: Sequence[Sequence[str]]) -> Iterator[_Item]:
    """A column that is the same in all rows is left out: the figures above already give it."""
    headings, *rows = table
    differing = [column for column in range(1, len(headings)) if len({row[column] for row in rows}) > 1]
    for row in rows:
        figures = ", ".join(f"{headings[column].lower()} {row[column]}" for column in differing)
        yield _labelled(_Rank.INSTANCE, row[0], figures or "the same figures", Table)
