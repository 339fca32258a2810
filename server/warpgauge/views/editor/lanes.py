"""Which lanes of a warp meet in which bank or sector, as text and as SVG."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from warpgauge.model.accesses import (
    BANK_BYTES,
    BANKS,
    SECTOR_BYTES,
    Access,
    AccessOperation,
    MemorySpace,
    WarpSample,
)
from warpgauge.occupancy.architectures import WARP_SIZE
from warpgauge.views.editor.chart import BAR, INK, REFUSED
from warpgauge.views.text import counted

_MOST_ROWS = 4
_PITCH, _LEFT, _WIDEST_SECTOR = 17, 42, 128  # pixels


@dataclass(frozen=True)
class Target:
    """A bank or a sector that the warp touches."""

    number: int
    addresses: Mapping[int, int]  # by lane
    cost: str
    waste: int  # turns beyond the first, or unused bytes


@dataclass(frozen=True)
class Lanes:
    what: str  # "sector" or "bank"
    width: int  # bytes for each lane
    targets: Sequence[Target]
    is_wasteful: bool

    @classmethod
    def of(cls, access: Access, sample: WarpSample) -> Lanes:
        if access.space == MemorySpace.GLOBAL:
            what, targets = "sector", list(_sectors(sample))
        else:
            what, targets = "bank", list(_banks(sample, access.operation))
        return cls(what, sample.width, targets, sample.actual > sample.ideal)


def _grouped(sample: WarpSample, size: int, count: int | None = None) -> list[tuple[int, dict[int, int]]]:
    """The lanes' addresses, by the unit of `size` bytes that holds them. Units repeat after `count`."""
    groups: dict[int, dict[int, int]] = {}
    for lane, address in enumerate(sample.addresses):
        if address is not None:
            unit = address // size
            groups.setdefault(unit % count if count else unit, {})[lane] = address
    return sorted(groups.items())


def _sectors(sample: WarpSample) -> Iterator[Target]:
    """They are numbered in the order of their addresses, since only which are equal matters."""
    for number, (_, addresses) in enumerate(_grouped(sample, SECTOR_BYTES)):
        used = len(set(addresses.values())) * sample.width
        yield Target(number, addresses, f"{used} of {SECTOR_BYTES} B used", SECTOR_BYTES - used)


def _banks(sample: WarpSample, operation: AccessOperation) -> Iterator[Target]:
    """Lanes that want one word share a turn, except in an atomic whose cost shows that they do not."""
    together = BANKS * BANK_BYTES // max(sample.width, BANK_BYTES)  # lanes that are served at once
    banks = _grouped(sample, BANK_BYTES, BANKS)

    def turns(addresses: Mapping[int, int], by_lane: bool) -> int:
        wanted = {(lane // together, lane if by_lane else at // BANK_BYTES) for lane, at in addresses.items()}
        return max(Counter(group for group, _ in wanted).values())

    deepest = max(turns(addresses, by_lane=False) for _, addresses in banks)
    by_lane = operation == AccessOperation.ATOMIC and deepest * sample.ideal < sample.actual
    for number, addresses in banks:
        count = turns(addresses, by_lane)
        yield Target(number, addresses, counted(count, "turn"), count - 1)


def text_lanes(lanes: Lanes) -> str:
    """A row for each of the worst banks or sectors, in which its lanes are marked."""
    ordered = sorted(lanes.targets, key=lambda each: -each.waste)
    shown = ordered[: _MOST_ROWS - 1] if ordered[_MOST_ROWS:] else ordered
    rows = [f"{'lane':<10}" + "".join(f"{lane:<8}" for lane in range(0, WARP_SIZE, 8)).rstrip()]
    for target in shown:
        marks = "".join("█" if lane in target.addresses else "·" for lane in range(WARP_SIZE))
        rows.append(f"{lanes.what} {target.number}".ljust(10) + f"{marks}  {target.cost}")
    if rest := ordered[len(shown) :]:
        alike = ", all alike" if len({each.cost for each in ordered}) == 1 else ""
        rows.append(f"and {len(rest)} more {lanes.what}s{alike}")
    if lanes.what == "bank" and (banks := lanes.width // BANK_BYTES) > 1:
        rows.append(f"A lane spans {banks} banks; turns are for {BANKS // banks} lanes at a time.")
    return "\n".join(rows)


def svg_lanes(lanes: Lanes) -> str:
    """As high as three lines of text. A line leads from each lane to the bytes that it wants."""
    shapes = [
        f'<text x="{_LEFT - 5}" y="{y}" text-anchor="end" fill="{INK}">{words}</text>'
        for y, words in ((9, "lane"), (47, lanes.what))
    ]

    def box(x: float, width: float, paint: str) -> None:
        shapes.append(f'<rect x="{x:g}" y="36.5" width="{width:g}" height="14" {paint}/>')

    def label(index: int, y: int, colour: str) -> None:
        shapes.append(f'<text x="{_LEFT + (index + 0.5) * _PITCH:g}" y="{y}" fill="{colour}">{index}</text>')

    outline, filled_banks = f'fill="none" stroke="{INK}" stroke-opacity=".6"', set[int]()
    for target in lanes.targets:
        colour = REFUSED if lanes.is_wasteful and target.waste else BAR
        if lanes.what == "bank":
            count = max(lanes.width // BANK_BYTES, 1)
            filled_banks.update(range(target.number, target.number + count))
            width = count * _PITCH - 2.0
            starts = dict.fromkeys(target.addresses, _LEFT + target.number * _PITCH + 1.0)
        else:
            pitch = WARP_SIZE * _PITCH / len(lanes.targets)
            whole = min(pitch - 2, _WIDEST_SECTOR)
            left, byte = _LEFT + (target.number + 0.5) * pitch - whole / 2, whole / SECTOR_BYTES
            box(left, whole, outline)
            width = lanes.width * byte
            starts = {lane: left + at % SECTOR_BYTES * byte for lane, at in target.addresses.items()}
        for start in dict.fromkeys(starts.values()):
            box(start, width, f'fill="{colour}"')
        for lane, start in starts.items():
            label(lane, 9, INK)
            x = _LEFT + (lane + 0.5) * _PITCH
            shapes.append(f'<path d="M{x:g} 12L{start + width / 2:g} 36" stroke="{colour}"/>')
    for bank in range(BANKS) if lanes.what == "bank" else ():
        if bank not in filled_banks:
            box(_LEFT + bank * _PITCH + 1, _PITCH - 2, outline)
        label(bank, 47, "white" if bank in filled_banks else INK)
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{_LEFT + WARP_SIZE * _PITCH}" height="52" '
        f'font-family="sans-serif" font-size="10" text-anchor="middle">{"".join(shapes)}</svg>'
    )
