"""Wording and escaping that every view shares."""

from __future__ import annotations

import re
import textwrap
from collections.abc import Container, Sequence

from warpgauge.model import Occupancy

_CONTROL = re.compile("[\x00-\x09\x0b-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
# What VS Code leaves for a page beside the source and the explorer, in a window of 1,500 pixels.
PAGE_WIDTH = 60


def printable(text: str) -> str:
    """The text with control characters replaced, so that a terminal obeys none. Line feeds stay."""
    return _CONTROL.sub("\N{REPLACEMENT CHARACTER}", text.replace("\t", " "))


def one_line(text: str) -> str:
    return printable(text).replace("\n", " ")


def markdown(text: str) -> str:
    """The text with Markdown's special characters escaped, safe in a table's cell too."""
    return re.sub(r"[\\`*_\[\]<>|&~#!$]|:(?=//)|(?<=www)\.", lambda match: "\\" + match[0], one_line(text))


def fenced(text: str) -> str:
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return f"{fence}text\n{printable(text)}\n{fence}"


def shortened(name: str, most: int = 80) -> str:
    """Cuts out the middle, since the end of a template's name often tells its instances apart."""
    return name if len(name) <= most else f"{name[: most * 2 // 3]}…{name[-(most - most * 2 // 3 - 1) :]}"


def detail(line: str) -> str:
    """One of a finding's details. Only JSON has room for an instance's name of thousands of characters."""
    return shortened(one_line(line), 400)


def percent(fraction: float) -> str:
    return f"{int(fraction * 100 + 0.5)}%"


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def size(byte_count: int | None) -> str:
    if byte_count is None:
        return "?"
    return f"{byte_count // 1024} KiB" if byte_count and byte_count % 1024 == 0 else f"{byte_count:,} B"


def limits(names: Sequence[str]) -> str:
    return " and ".join(name.replace("_", " ") for name in names)


def residency(occupancy: Occupancy) -> str:
    return f"{counted(occupancy.blocks_per_sm, 'block')} per SM, limited by {limits(occupancy.limited_by)}"


def padded(rows: Sequence[Sequence[str]], right: Container[int] = ()) -> list[list[str]]:
    """Each cell as wide as its column. The columns whose indices are in `right` are aligned to the right."""
    cells = [[one_line(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    pads = [str.rjust if index in right else str.ljust for index in range(len(widths))]
    return [[pad(cell, width) for pad, cell, width in zip(pads, row, widths, strict=True)] for row in cells]


def aligned_lines(rows: Sequence[Sequence[str]], right: Container[int] = ()) -> list[str]:
    return ["  ".join(row).rstrip() for row in padded(rows, right)]


def aligned(rows: Sequence[Sequence[str]]) -> str:
    return "\n".join(aligned_lines(rows))


def wrapped(text: str, width: int) -> list[str]:
    return textwrap.wrap(text, width, subsequent_indent="  ", break_on_hyphens=False)


def fits_page(text: str) -> bool:
    return all(len(line) <= PAGE_WIDTH for line in text.split("\n"))
