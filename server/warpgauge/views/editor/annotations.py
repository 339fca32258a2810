"""Short labels at the ends of a kernel's lines. A new kind is a function, listed in `ANNOTATORS`."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from warpgauge.model import LiveRegisters, Report, Stage
from warpgauge.model.accesses import Access
from warpgauge.settings import Settings
from warpgauge.views.accesses import cost

_BARS = "▁▂▃▄▅▆▇█"


@dataclass(frozen=True)
class Annotation:
    line: int
    label: str
    heat: float = 0  # from 0 to 1, for its colour; at 0 it is muted
    accesses: tuple[Access, ...] = ()  # those that it is about, for the hover


@dataclass(frozen=True)
class Annotator:
    kind: str  # as clients see it in a hint's data
    is_on: Callable[[Settings], bool]
    annotations: Callable[[Report], list[Annotation] | None]  # None while the report does not know yet


def _live_registers(report: Report) -> list[Annotation] | None:
    """The live-register labels. A device function that several kernels use shows the highest count."""
    if report.live is None:
        return None
    by_line, most = dict[int, Annotation](), dict[int, int]()
    for kernel in report.live:
        by_line |= {line: Annotation(line, "no code") for line in kernel.without_code if line not in most}
        for line, count in kernel.by_line:
            if count > most.get(line, 0):
                most[line], heat = count, count / kernel.peak
                bar, peak = (
                    _BARS[round(heat * (len(_BARS) - 1))],
                    " · peak" if line == kernel.peak_line else "",
                )
                by_line[line] = Annotation(line, f"{bar} {count} live{peak}", heat)
    return list(by_line.values())


def _accesses(report: Report, only_costly: bool) -> list[Annotation] | None:
    """A line that several instances share shows the worst of them."""
    if report.stage < Stage.ACCESSES:
        return None
    by_line: dict[int, dict[tuple[str, str], Access]] = {}
    accesses = (*report.accesses, *report.preview_accesses)
    for each in sorted(accesses, key=lambda each: (not each.matters, -(each.ratio or 0))):
        if (each.location.path, each.arch) == (report.path, report.arch) and (
            each.matters or not only_costly
        ):
            by_line.setdefault(each.location.line, {}).setdefault((each.space, each.operation), each)
    return [_on_line(line, tuple(found.values())) for line, found in by_line.items()]


def _on_line(line: int, accesses: tuple[Access, ...]) -> Annotation:
    parts = [f"{each.operation} {cost(each)}" for each in accesses]
    if any(each.block_is_guessed and each.ratio for each in accesses):
        parts.append("guessed block")
    return Annotation(
        line,
        " · ".join(dict.fromkeys(parts)),
        float(any(each.matters for each in accesses)),
        accesses=accesses,
    )


ALL_ACCESSES = Annotator(
    "access", lambda settings: settings.access_hints == "all", partial(_accesses, only_costly=False)
)
ANNOTATORS = (
    Annotator(
        "access", lambda settings: settings.access_hints == "costly", partial(_accesses, only_costly=True)
    ),
    ALL_ACCESSES,
    Annotator("live", lambda settings: settings.live_registers, _live_registers),
)


def peak_fact(live: LiveRegisters) -> tuple[str, str]:
    where = f"on line {live.peak_line}" if live.peak_line else "in code from another file"
    return "Peak", f"{live.peak} live registers {where}"
