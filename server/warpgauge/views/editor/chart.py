"""Occupancy by block size, as text and as SVG."""

from __future__ import annotations

from collections.abc import Sequence

from warpgauge.model import Occupancy
from warpgauge.views.text import percent

_EIGHTHS = " ▁▂▃▄▅▆▇█"
# An image cannot follow the editor's theme, so these colours are legible on both white and near black.
INK, BAR, CHOSEN, REFUSED = "#808890", "#4f8fd6", "#e08a1e", "#d9534f"


def text_chart(options: Sequence[Occupancy], chosen: int, rows: int = 4) -> str:
    """A bar for each block size, two characters wide if there is room."""
    width = 2 if len(options) <= 16 or rows > 4 else 1
    lines = []
    for row in reversed(range(rows)):
        cells = [
            "×"
            if not option.blocks_per_sm and not row
            else _EIGHTHS[max(0, min(8, round((option.occupancy * rows - row) * 8)))]
            for option in options
        ]
        top = (row + 1) / rows
        label = percent(top) if (top * 4).is_integer() else ""
        bars = "".join(cell.ljust(width) if cell == "×" else cell * width for cell in cells)
        lines.append(f"{label:>4} ┤{bars}".rstrip())
    axis = "".join(("▲" if 0 <= option.block - chosen < 32 else "─").ljust(width, "─") for option in options)
    every = len(options) // 4
    labels = "".join(str(option.block).rjust(every * width) for option in options[every - 1 :: every])
    return "\n".join([*lines, f"     └{axis}", f"      {labels} threads"])


def svg_chart(options: Sequence[Occupancy], chosen: int, width: int = 384) -> str:
    """As high as four lines of text. `width` is that of the bars together."""
    left, top, height = 48, 14, 44
    labelled_every = 128 if width >= 300 else 256
    pitch, floor = width / len(options), top + height
    shapes = []

    def write(x: float, y: float, words: str, anchor: str = "middle", colour: str = INK) -> None:
        shapes.append(f'<text x="{x:g}" y="{y:g}" text-anchor="{anchor}" fill="{colour}">{words}</text>')

    for share in (0, 0.5, 1):
        y = floor - share * height
        shapes.append(f'<path d="M{left} {y:g}h{width}" stroke="{INK}" stroke-opacity=".35"/>')
        write(left - 5, y + 4, percent(share), "end")
    for index, option in enumerate(options):
        x, bar = left + (index + 0.5) * pitch, option.occupancy * height
        is_chosen = 0 <= option.block - chosen < 32
        if option.blocks_per_sm:
            shapes.append(
                f'<rect x="{x - pitch * 0.4:g}" y="{floor - bar:g}" width="{pitch * 0.8:g}" height="{bar:g}" '
                f'fill="{CHOSEN if is_chosen else BAR}"/>'
            )
        else:
            write(x, floor - 3, "×", colour=REFUSED)
        if is_chosen and option.blocks_per_sm:
            write(x, floor - bar - 5, percent(option.occupancy), colour=CHOSEN)
        if option.block % labelled_every == 0:
            write(x, floor + 14, str(option.block))
    write(left, floor + 14, "threads", "end")
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{left + width + 14}" height="{floor + 17}" '
        f'font-family="sans-serif" font-size="11">{"".join(shapes)}</svg>'
    )
