"""What each register cap costs and buys."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from warpgauge.model import Kernel, Launch, Price, Report, Timing
from warpgauge.occupancy.working_size import launches_of
from warpgauge.views.editor.hover import provenance
from warpgauge.views.formats.as_json import SCHEMA, Json
from warpgauge.views.operating_point import operating_point
from warpgauge.views.text import aligned, counted, limits, one_line, shortened, size

_NOT_SPEED = "Higher occupancy is not higher speed: a cap that spills is often slower."


def price_label(price: Price, launches: Sequence[Launch]) -> str:
    """Such as "64 regs, 50% @256, spills 236 B"."""
    kernel = price.instances[0]
    spills = f"spills {size(kernel.spill_store_bytes)}" if kernel.spill_store_bytes else "no spills"
    label = f"{kernel.registers} regs, {operating_point(kernel, launches)}, {spills}"
    if kernel.stack_bytes < price.proposal.instances[0].stack_bytes and price.proposal.kind == "mend":
        label += f", stack {size(kernel.stack_bytes)}"
    return "; ".join(filter(None, (label, _others(price))))


def _others(price: Price) -> str:
    spilling = [kernel.spill_store_bytes for kernel in price.instances[1:] if kernel.spill_store_bytes]
    return f"up to {size(max(spilling))} in {counted(len(spilling), 'other instance')}" if spilling else ""


def tuning_text(prices: Sequence[Price], report: Report) -> str:
    """The first price is that of the kernel as it is."""
    kernel, first_timing = prices[0].instances[0], prices[0].timing
    headings = ["Attribute", "Regs", "Spills", "Occupancy", "Blocks/SM", *["Time"] * bool(first_timing), ""]
    rows = [headings]
    for price in prices:
        figures = [""] * 4
        if price.instances:
            after = price.instances[0]
            point = operating_point(after, report.launches)
            blocks = point.occupancy.blocks_per_sm
            figures = [f"{after.registers:>4}", size(after.spill_store_bytes), str(point), f"{blocks:>9}"]
        remarks = ["now" if price.proposal.kind == "current" else "", _others(price)]
        problem = price.objection or (price.timing and (price.timing.failure or price.timing.wrong))
        remarks.append(f"✗ {problem}" if problem else "")
        time = [_time(price.timing, first_timing)] if first_timing else []
        attribute = shortened(price.proposal.attribute or "none", 60)
        rows.append([attribute, *figures, *time, "; ".join(filter(None, remarks))])
    title = one_line(f"{shortened(kernel.name)} on {kernel.arch}")
    return "\n\n".join([title, aligned(rows), "\n".join(map(one_line, _notes(prices, report)))]) + "\n"


def _time(timing: Timing | None, first: Timing) -> str:
    if not timing or timing.median_us is None:
        return ""
    change = (
        f" ({timing.median_us / first.median_us - 1:+.1%})" if first.median_us and timing is not first else ""
    )
    return f"{timing.median_us:,.1f} ± {(timing.spread_us or 0) / 2:,.1f} µs{change}"


def _notes(prices: Sequence[Price], report: Report) -> Iterator[str]:
    kernel, *others = prices[0].instances
    point = operating_point(kernel, report.launches)
    if not any(price.proposal.kind == "cap" for price in prices):
        limit = limits([name for name in point.occupancy.limited_by if name != "registers"])
        cause = f"the limit is {limit}" if limit else "ptxas gives no kernel fewer registers"
        yield f"No cap raises occupancy: {'it is full' if point.occupancy.occupancy == 1 else cause}."
    elif not prices[0].timing:
        yield f"{_NOT_SPEED} On a GPU, warpgauge tune --time measures each."
    if point.occupancy.block not in {each.block for each in launches_of(kernel, report.launches)}:
        yield f"Occupancy is at {point.chosen_as}, and holds only for launches of the size after the @."
    if others:
        yield f"The attribute also holds for {counted(len(others), 'other instance')} of this template."
    if point.unknown_shared:
        yield "Occupancy is an upper bound: the size of the kernel's dynamic shared memory is not known."
    if kernel.caveat:
        yield f"These may not be the figures of your own build: {kernel.caveat}."
    yield from provenance(next(each for each in report.compilations if each.arch == kernel.arch), kernel.path)


def tuning_json(prices: Sequence[Price], report: Report) -> Json:
    kernel = prices[0].instances[0]
    return {
        "schema": SCHEMA,
        "kernel": kernel.name,
        **{name: getattr(kernel, name) for name in ("path", "line", "arch", "accuracy", "caveat")},
        "options": [
            {
                "kind": price.proposal.kind,
                "attribute": price.proposal.attribute,
                **_figures(price.instances[0] if price.instances else None, report),
                "objection": price.objection,
                "other_instances": [{"name": k.name, **_figures(k, report)} for k in price.instances[1:]],
                "timing": price.timing and {"block": price.timing.block, **vars(price.timing)},
            }
            for price in prices
        ],
    }


def _figures(kernel: Kernel | None, report: Report) -> Json:
    point = kernel and operating_point(kernel, report.launches).occupancy
    own = ("registers", "spill_store_bytes", "spill_load_bytes", "stack_bytes")
    return {name: getattr(kernel, name, None) for name in own} | {
        name: getattr(point, name, None) for name in ("occupancy", "block", "blocks_per_sm")
    }
