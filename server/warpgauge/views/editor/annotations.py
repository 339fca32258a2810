"""Live registers at the ends of lines, and in the hover."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass

from warpgauge.model import LiveRegisters

_BARS = "▁▂▃▄▅▆▇█"


@dataclass(frozen=True)
class LiveHint:
    label: str
    heat: float


def live_hints(kernels: Iterable[LiveRegisters]) -> dict[int, LiveHint]:
    """By line. A device function that several kernels use shows the highest count."""
    hints, most = dict[int, LiveHint](), dict[int, int]()
    for kernel in kernels:
        hints |= {line: LiveHint("no code", 0) for line in kernel.without_code if line not in most}
        for line, count in kernel.by_line:
            if count > most.get(line, 0):
                most[line], heat = count, count / kernel.peak
                peak = " · peak" if line == kernel.peak_line else ""
                hints[line] = LiveHint(f"{_BARS[round(heat * (len(_BARS) - 1))]} {count} live{peak}", heat)
    return hints


def peak_fact(live: LiveRegisters) -> tuple[str, str]:
    where = f"on line {live.peak_line}" if live.peak_line else "in code from another file"
    return "Peak", f"{live.peak} live registers {where}"
