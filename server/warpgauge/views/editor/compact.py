"""A hover that fits VS Code's box, which is 750 by 250 pixels however large the window is.

The chart stands beside the text. What still does not fit is left to a page that the title links to.
"""

from __future__ import annotations

import textwrap
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from enum import IntEnum, auto

from warpgauge.model import Code, Finding, Location
from warpgauge.views.editor.blocks import (
    Block,
    Chart,
    Details,
    LabelledRows,
    Places,
    Table,
    Title,
    as_markdown,
    chart_uri,
    place_name,
)
from warpgauge.views.editor.lanes import Lanes
from warpgauge.views.text import markdown

# In pixels. Findings under the pointer share the box, and bring a row of buttons.
_ROOM, _LINE, _AROUND_FINDING, _BUTTONS, _CHART_WIDTH = 240, 19, 8, 24, 190
# In characters of a wide font.
_COLUMNS, _COLUMNS_BESIDE_CHART, _COLUMNS_OF_FINDING = 96, 62, 84
_SPACES_PER_CHARACTER = 1.65
_CHART_LINES, _LANES_LINES = 4, 3
_MOST_RELATED = 3
_MAIN_FIGURES = ("Registers", "Spills", "Occupancy", "Fails", "Cost")
_OTHER_ARCHITECTURE = "On sm_"


class _Rank(IntEnum):
    """What is kept first."""

    TITLE = auto()  # this and the picture stay even if the box must then scroll
    PICTURE = auto()
    HEADING = auto()
    MAIN_FIGURE = auto()
    DETAIL = auto()  # of a finding under the pointer
    FIGURE = auto()
    OTHER_FINDING = auto()
    REMARK = auto()
    INSTANCE = auto()
    PLACE = auto()


@dataclass(frozen=True)
class _Item:
    rank: _Rank
    words: str  # as they are read
    drawn: str  # as Markdown
    kind: type | None = None  # items of one kind may share a line
    height: int = 0  # in lines, of a picture

    def joined(self, gap: str, words: str, drawn: str) -> _Item:
        return replace(self, words=self.words + gap + words, drawn=self.drawn + gap + drawn)


def compact(blocks: Sequence[Block], findings: Sequence[Finding], whole: str) -> str:
    """`findings` are those that the editor puts into the same box. `whole` is the link to the page."""
    room = (_ROOM - sum(map(_pixels, findings)) - _BUTTONS * bool(findings)) // _LINE
    room = room if room >= 1 else _ROOM // _LINE  # else the findings alone make the box scroll
    chart = next((block for block in blocks if isinstance(block, Chart) and room > _CHART_LINES), None)
    # The editor puts the messages at the top, and their details go right beneath them.
    details = [each for each in blocks if isinstance(each, Details) and each.message is None]
    items = list(_items([*details, *(each for each in blocks if each not in details)]))
    lines, height = _laid_out(items, bool(chart), share_lines=False)
    if height > room:
        lines, height = _laid_out(items, bool(chart), share_lines=True)
    if height > room or any(isinstance(each, Details) and each.is_cut for each in blocks):
        link = f"[Show all]({whole})"
        if titles := [index for index, item in enumerate(items) if item.rank == _Rank.TITLE]:
            items[titles[0]] = items[titles[0]].joined(" · ", "Show all", link)
        else:
            items.append(_Item(_Rank.TITLE, "Show all", link))
        lines, height = _laid_out(items, bool(chart), share_lines=True)
    while height > room:
        last = max(range(len(items)), key=lambda index: (items[index].rank, index))
        if items[last].rank <= _Rank.PICTURE:
            break
        del items[last]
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
    shown = shortened_finding(finding) if finding.code == Code.REGISTER_SPILL else finding
    paragraphs += [f"{place_name(each.location)}: {each.message}" for each in shown.related]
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
        height, left = height + (item.height or len(wrapped)), columns - len(wrapped[-1])
    return lines, height


def _items(blocks: Sequence[Block]) -> Iterator[_Item]:
    # What comes before the first figures says whose they are, and how far to trust them.
    has_figures = is_later_instance = False
    titled = ""  # its figures stand above, so it needs no row
    for block in blocks:
        match block:
            case Title(name, detail):
                is_later_instance, titled = has_figures, name
                rank = _Rank.INSTANCE if is_later_instance else _Rank.TITLE
                yield _Item(rank, f"{name} · {detail}", as_markdown(block))
            case LabelledRows(rows):
                has_figures = True
                for name, value in rows:
                    is_main = name in _MAIN_FIGURES or name.startswith(_OTHER_ARCHITECTURE)
                    rank = _Rank.MAIN_FIGURE if is_main else _Rank.FIGURE
                    yield _labelled(_Rank.INSTANCE if is_later_instance else rank, name, value, LabelledRows)
            case Lanes():
                rank = _Rank.INSTANCE if is_later_instance else _Rank.PICTURE
                yield _Item(rank, "", as_markdown(block), height=_LANES_LINES)
            case Details():
                yield from _detail_items(block)
            case Table(rows):
                yield from (each for each in _table_items(rows) if not each.words.startswith(f"{titled} "))
            case Places(places):
                yield from _place_items(_Rank.PLACE, places)
            case str():
                yield _Item(_Rank.REMARK if has_figures else _Rank.HEADING, block, markdown(block), str)


def _detail_items(details: Details) -> Iterator[_Item]:
    rank = _Rank.DETAIL if details.message is None else _Rank.OTHER_FINDING
    first, *rest = filter(None, (details.message, *details.lines))
    yield _labelled(rank, details.code, first, None)
    yield from (_Item(rank, line, markdown(line)) for line in rest)
    yield from _place_items(rank, details.places)


def _place_items(rank: _Rank, places: Sequence[tuple[Location, str]]) -> Iterator[_Item]:
    for place, text in places:
        yield _Item(rank, f"{place_name(place)} {text}", as_markdown(Places([(place, text)])), Places)


def _labelled(rank: _Rank, name: str, value: str, kind: type | None) -> _Item:
    return _Item(rank, f"{name} {value}", as_markdown(LabelledRows([(name, value)])), kind)


def _table_items(table: Sequence[Sequence[str]]) -> Iterator[_Item]:
    """A column that is the same in all rows is left out: the figures above already give it."""
    headings, *rows = table
    differing = [column for column in range(1, len(headings)) if len({row[column] for row in rows}) > 1]
    for row in rows:
        figures = ", ".join(f"{headings[column].lower()} {row[column]}" for column in differing)
        yield _labelled(_Rank.INSTANCE, row[0], figures or "the same figures", Table)
