"""The peak of live registers, as text and as JSON."""

from __future__ import annotations

import os
import textwrap
from collections.abc import Iterator

from warpgauge.model import Location
from warpgauge.model.machine_code import RegisterPeak, SourceLine
from warpgauge.views.formats.as_json import SCHEMA, Json
from warpgauge.views.pages.links import Line, LinkedText, linked
from warpgauge.views.text import shortened, size

_MOST_USES = 3


def peak_text(peak: RegisterPeak, width: int = 100) -> str:
    return peak_page(peak, width).text


def peak_page(peak: RegisterPeak, width: int) -> LinkedText:
    return linked(_lines(peak, width))


def _lines(peak: RegisterPeak, width: int) -> Iterator[str | Line]:
    kernel = peak.kernel

    def where(place: Location) -> str:
        return (
            f"line {place.line}"
            if place.path == kernel.path
            else f"{os.path.basename(place.path)}:{place.line}"
        )

    def named(line: SourceLine) -> str:
        return where(line.place) + (f" in {line.function}" if line.function else "")

    def code(line: SourceLine, indent: int) -> Line:
        return Line(" " * indent + shortened(" ".join(line.text.split()), width - indent), line.place)

    yield shortened(f"{kernel.label} · {kernel.arch}", width)
    yield f"{kernel.registers} registers; at most {peak.live} are live at once."
    if kernel.spill_store_bytes:
        yield from textwrap.wrap(
            f"It also spills {size(kernel.spill_store_bytes)}, which are not listed.", width
        )
    yield from textwrap.wrap(f"Approximate: {kernel.caveat}." if kernel.caveat else "", width)
    yield from ("", "The peak is at")
    for depth, call in enumerate(peak.calls):
        yield Line(f"  {'  ' * depth}{'└ ' if depth else ''}{named(call)}", call.place)
        yield code(call, 6 + 2 * depth)
    yield shortened(f"  {peak.offset:04x}  {peak.instruction}", width)
    yield from ("", "Live there, by the line that last wrote the value")
    for each in peak.values:
        count = f"{len(each.registers):>4}  "
        accumulators = f"accumulators of {each.accumulators_of}" if each.accumulators_of else ""
        if not each.origin:
            others = " and values without a line" * bool(each.registers[1:])
            yield count + (accumulators or f"the stack pointer{others}")
            continue
        uses = ", ".join(where(use).removeprefix("line ") for use in each.next_uses[:_MOST_USES])
        more = " …" * bool(each.next_uses[_MOST_USES:])
        parts = accumulators, named(each.origin), uses and f"next read at {uses}{more}"
        yield Line(count + ", ".join(filter(None, parts)), each.origin.place, each.next_uses)
        yield code(each.origin, 8)


def peak_json(peak: RegisterPeak) -> Json:
    def place(location: Location) -> Json:
        return {"path": location.path, "line": location.line}

    def line(source: SourceLine | None) -> Json:
        if not source:
            return dict.fromkeys(("path", "line", "function", "source"))
        return {**place(source.place), "function": source.function or None, "source": source.text}

    return {
        "schema": SCHEMA,
        "kernel": peak.kernel.name,
        "arch": peak.kernel.arch,
        "registers": peak.kernel.registers,
        "live": peak.live,
        "offset": peak.offset,
        "instruction": peak.instruction,
        "calls": list(map(line, peak.calls)),
        "values": [
            {
                **line(each.origin),
                "registers": each.registers,
                "next_uses": list(map(place, each.next_uses)),
                "accumulators_of": each.accumulators_of,
            }
            for each in peak.values
        ],
    }
