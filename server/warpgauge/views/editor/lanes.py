"""Which lane of a warp touches which sector or bank, as text and as SVG."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass

from warpgauge.model.accesses import BANK_BYTES, BANKS, SECTOR_BYTES, Access, MemorySpace, WarpSample
from warpgauge.views.editor.chart import BAR, INK, REFUSED

_LANES_IN_A_ROW = 16
_CELL, _LEFT = 17, 42


@dataclass(frozen=True)
class Lanes:
    what: str  # "sector" or "bank"
    numbers: tuple[int | None, ...]  # for each lane; None if it is idle
    wasteful: frozenset[int]  # the lanes in a sector that is partly unused, or in a bank that others want

    @classmethod
    def of(cls, access: Access, sample: WarpSample) -> Lanes:
        """Sectors are numbered in the order of their addresses, since only which are equal matters."""
        active = {lane: address for lane, address in enumerate(sample.addresses) if address is not None}
        if access.space == MemorySpace.GLOBAL:
            sectors = sorted({address // SECTOR_BYTES for address in active.values()})
            numbers = {lane: sectors.index(address // SECTOR_BYTES) for lane, address in active.items()}
            users = Counter(numbers.values())
            wasteful = {lane for lane, n in numbers.items() if users[n] * sample.width < SECTOR_BYTES}
        else:
            numbers = {lane: address // BANK_BYTES % BANKS for lane, address in active.items()}
            together = BANKS * BANK_BYTES // max(sample.width, BANK_BYTES)  # lanes that are served at once
            words = {
                (lane // together, numbers[lane], address // BANK_BYTES) for lane, address in active.items()
            }
            wanted = Counter((group, bank) for group, bank, _ in words)
            wasteful = {lane for lane in active if wanted[lane // together, numbers[lane]] > 1}
        return cls(
            "sector" if access.space == MemorySpace.GLOBAL else "bank",
            tuple(map(numbers.get, range(len(sample.addresses)))),
            frozenset(wasteful if sample.actual > sample.ideal else ()),
        )


def text_lanes(lanes: Lanes) -> str:
    rows = []
    for start in range(0, len(lanes.numbers), _LANES_IN_A_ROW):
        numbers = lanes.numbers[start : start + _LANES_IN_A_ROW]
        rows.append("lane  " + "".join(f"{start + n:>4}" for n in range(len(numbers))))
        rows.append(f"{lanes.what:<6}" + "".join(f"{'·' if n is None else n:>4}" for n in numbers))
    return "\n".join(rows)


def svg_lanes(lanes: Lanes) -> str:
    """As high as two lines of text."""
    shapes = [
        f'<text x="{_LEFT - 5}" y="{y}" text-anchor="end" fill="{INK}">{words}</text>'
        for y, words in ((10, "lane"), (26, lanes.what))
    ]
    for lane, number in enumerate(lanes.numbers):
        x = _LEFT + lane * _CELL
        shapes.append(f'<text x="{x + 8}" y="10" fill="{INK}">{lane}</text>')
        if number is not None:
            colour = REFUSED if lane in lanes.wasteful else BAR
            # Neighbours in one sector or bank make one bar.
            width = _CELL if lanes.numbers[lane + 1 : lane + 2] == (number,) else _CELL - 2
            shapes.append(f'<rect x="{x}" y="14" width="{width}" height="16" fill="{colour}"/>')
            shapes.append(f'<text x="{x + 8}" y="26" fill="white">{number}</text>')
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{_LEFT + len(lanes.numbers) * _CELL}" height="31" '
        f'font-family="sans-serif" font-size="10" text-anchor="middle">{"".join(shapes)}</svg>'
    )
