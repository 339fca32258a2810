"""A sweep's columns, rows and summary, for every format."""

from __future__ import annotations

import math
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from warpgauge.model import MemorySpace, WarpgaugeError
from warpgauge.model.accesses import ratio_text
from warpgauge.model.sweeps import Sweep, Variant
from warpgauge.views.operating_point import operating_point
from warpgauge.views.text import counted, percent, size

UNBEATEN, CURRENT = "★", "▶"
_SHORT = {"fma": "FMA", "tensor": "MMA", "double": "FP64", "global": "global", "shared": "shared"}
_OTHER_NAMES = {
    "regs": "registers",
    "spill": "spills",
    "spill_store_bytes": "spills",
    "local_bytes": "local",
    "static_shared_bytes": "shared",
    "worst_access": "access",
    "inner_loop": "loop",
    "median_us": "time",
}


@dataclass(frozen=True)
class Column:
    key: str
    heading: str
    number: Callable[[Variant], float | None]  # sorted by this, the best first
    text: Callable[[Variant], str]
    brief: Column | None = None  # stands in where the table would be too wide

    def or_briefly(self, heading: str, text: Callable[[Variant], str] | None = None) -> Column:
        return replace(self, brief=replace(self, heading=heading, text=text or self.text))


@dataclass(frozen=True)
class Row:
    variant: Variant
    is_unbeaten: bool
    rank: int | None  # by time
    is_current: bool = False  # the code has its values


def _figure(key: str, heading: str, name: str, shown: Callable[[int], str]) -> Column:
    return Column(
        key,
        heading,
        lambda each: getattr(each.kernel, name) if each.kernel else None,
        lambda each: shown(getattr(each.kernel, name) or 0) if each.kernel else "",
    )


def _bytes(count: int) -> str:
    return size(count) if count else "0"


def _shared(variant: Variant) -> int | None:
    return variant.kernel.static_shared_bytes + variant.dynamic_shared_bytes if variant.kernel else None


def _occupancy(variant: Variant) -> str:
    if not variant.kernel or not variant.occupancy or variant.failure:
        return ""
    return "≤" * operating_point(variant.kernel, variant.launches).at_most + percent(
        variant.occupancy.occupancy
    )


def _access(variant: Variant) -> str:
    if not (access := variant.worst_access) or access.ratio is None:
        return ""
    if (ratio := ratio_text(access.ratio)) == "1":
        return "ideal"
    return f"{ratio}{'× sectors' if access.space == MemorySpace.GLOBAL else '-way'} :{access.location.line}"


def _loop(variant: Variant) -> str:
    if not (loop := variant.inner_loop):
        return ""
    counts = {
        short: sum(n for kind, n in loop.counts.items() if kind.startswith(start))
        for start, short in _SHORT.items()
    }
    parts = ", ".join(f"{count} {short}" for short, count in counts.items() if count)
    return f"{percent(variant.math_share or 0)} math of {loop.instructions}" + (f": {parts}" if parts else "")


def _time(variant: Variant) -> str:
    if not (timing := variant.timing) or timing.median_us is None:
        return ""
    return (
        f"{timing.median_us:,.1f}"
        + ("" if timing.spread_us is None else f" ±{timing.spread_us / 2:,.1f}")
        + " µs"
    )


FIGURES = (
    Column("time", "Time", lambda each: each.microseconds, _time),
    _figure("registers", "Regs", "registers", str),
    _figure("spills", "Spills", "spill_store_bytes", _bytes),
    _figure("local", "Local", "local_bytes", _bytes),
    Column("shared", "Shared", _shared, lambda each: _bytes(_shared(each) or 0) if each.kernel else ""),
    Column(
        "block",
        "Block",
        lambda each: each.occupancy.block if each.occupancy else None,
        lambda each: str(each.occupancy.block) if each.occupancy else "",
    ),
    Column(
        "occupancy",
        "Occupancy",
        lambda each: -each.occupancy.occupancy if each.occupancy and not each.failure else None,
        _occupancy,
    ).or_briefly("Occ."),
    Column(
        "access", "Worst access", lambda each: each.worst_access.ratio if each.worst_access else None, _access
    ).or_briefly("Access", lambda each: _access(each).replace(" sectors", "")),
    Column(
        "loop", "Inner loop", lambda each: None if each.math_share is None else -each.math_share, _loop
    ).or_briefly("Math", lambda each: _loop(each).partition(" ")[0]),
)


def _value_column(name: str, variants: Sequence[Variant]) -> Column:
    def in_order(value: str) -> tuple[float, str]:
        return float(value) if re.fullmatch(r"-?\d+(?:\.\d*)?", value) else math.inf, value

    order = {
        value: at for at, value in enumerate(sorted({each.values[name] for each in variants}, key=in_order))
    }
    return Column(name, name, lambda each: order[each.values[name]], lambda each: each.values[name])


def columns(sweep: Sweep) -> list[Column]:
    """Without those in which no variant has anything."""
    filled = (each for each in FIGURES if any(map(each.text, sweep.variants)))
    return [*(_value_column(name, sweep.variants) for name in sweep.names), *filled]


def sort_keys(order: str, names: Sequence[str]) -> list[tuple[str, bool]]:
    """Each column of `occupancy,-registers`, and whether it is reversed."""
    keys, found = [*names, *(each.key for each in FIGURES)], []
    for written in filter(None, map(str.strip, order.split(","))):
        key = written.removeprefix("-")
        if (key := key if key in names else _OTHER_NAMES.get(key.lower(), key.lower())) not in keys:
            raise WarpgaugeError(
                f"there is no column {written!r:.40} to sort by; there are {', '.join(keys)}"
            )
        found.append((key, written.startswith("-")))
    return found


def rows(sweep: Sweep, order: str = "", current: Mapping[str, str] | None = None) -> list[Row]:
    ranks = {id(each): rank for rank, each in enumerate(sweep.ranking, 1)}
    found = [
        Row(v, mark, ranks.get(id(v)), v.values == current)
        for v, mark in zip(sweep.variants, sweep.unbeaten, strict=True)
    ]
    by_key = {each.key: each for each in (*FIGURES, *columns(sweep))}

    def place(row: Row) -> list[float]:
        numbers = ((by_key[key].number(row.variant), is_reversed) for key, is_reversed in keys)
        return [
            math.inf if number is None else -number if is_reversed else number
            for number, is_reversed in numbers
        ]

    keys = sort_keys(order or ("time" if sweep.gpu else ""), sweep.names)
    return sorted(found, key=place)


def marks(row: Row) -> str:
    return CURRENT * row.is_current + UNBEATEN * row.is_unbeaten


def legend(rows: Sequence[Row]) -> list[str]:
    return [f"{CURRENT} The code has these values now."] * any(row.is_current for row in rows)


def values_in_words(variant: Variant) -> str:
    return " ".join(f"{name}={value}" for name, value in variant.values.items())


def remark(variant: Variant) -> str:
    if variant.timing and variant.timing.wrong and not variant.failure:
        return f"wrong: {variant.timing.wrong}"
    return variant.objection or ""


def title(sweep: Sweep) -> str:
    return f"{sweep.kernel} · {sweep.arch}" + (f" · {sweep.gpu}" if sweep.gpu else "")


def summary(sweep: Sweep) -> Iterator[str]:
    done, failed = len(sweep.variants), len(sweep.variants) - sweep.viable
    so_far = "" if sweep.is_finished else " so far"
    parts = [counted(done, "variant") if done == sweep.planned else f"{done:,} of {sweep.planned:,} variants"]
    parts += [f"{failed:,} cannot be used"] * bool(failed)
    parts += [f"where left out {sweep.combinations - sweep.planned:,}"] * (sweep.combinations > sweep.planned)
    yield f"{'; '.join(parts)}. {sweep.seconds:,.1f} s{so_far}."
    if sweep.fixed:
        yield f"As in the code's instance: {', '.join(f'{name} = {value}' for name, value in sweep.fixed)}."
    if sweep.ranking:
        winner, ties = sweep.ranking[0], sum(map(sweep.ties_with_winner, sweep.ranking[1:]))
        also = f" {counted(ties, 'other')} cannot be told from it." if ties else ""
        yield f"Quickest{so_far}: {values_in_words(winner)}, {_time(winner)}.{also}"
    if sweep.gpu and sweep.is_finished:
        yield f"{sweep.runs:,} ran, and {sweep.combinations - sweep.runs:,} never needed the GPU."
    elif sweep.gpu and done == sweep.planned:
        yield f"{sweep.runs:,} of {sweep.viable:,} have run."
    if any(sweep.unbeaten):
        measures = ["spills", "local memory", "occupancy"]
        shown = {each.key for each in columns(sweep)}
        measures += [
            words
            for key, words in (("access", "access"), ("loop", "math share"), ("time", "time"))
            if key in shown
        ]
        yield f"{UNBEATEN} Not beaten on all of {', '.join(measures[:-1])} and {measures[-1]}."
    if refused := [each for each in sweep.variants if each.refusal and not each.failure]:
        others = f" and {counted(len(refused) - 1, 'other row')}" if refused[1:] else ""
        yield f"Apply refuses {values_in_words(refused[0])}{others}: {refused[0].refusal}."
    yield from sweep.notes
