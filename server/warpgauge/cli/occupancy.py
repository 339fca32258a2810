"""warpgauge occupancy"""

from __future__ import annotations

import argparse
import json

from warpgauge.occupancy.architectures import architecture
from warpgauge.occupancy.calculator import Footprint
from warpgauge.views import arithmetic
from warpgauge.views.editor.chart import text_chart
from warpgauge.views.text import aligned, limits, percent, residency


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--arch", required=True, help="such as sm_90, 8.6 or H100")
    parser.add_argument("--registers", type=int, required=True, metavar="N", help="per thread")
    parser.add_argument("--block", type=int, metavar="N", help="threads; default: the recommended size")
    parser.add_argument("--static-shared", type=int, default=0, metavar="BYTES")
    parser.add_argument("--dynamic-shared", type=int, default=0, metavar="BYTES")
    parser.add_argument("--barriers", type=int, default=1, metavar="N")
    parser.add_argument("--opt-in", action="store_true", help="allow more than 48 KiB of shared memory")
    parser.add_argument("--format", choices=("text", "json"), default="text")


def run(arguments: argparse.Namespace) -> int:
    footprint = Footprint(
        architecture(arguments.arch),
        arguments.registers,
        arguments.static_shared,
        arguments.dynamic_shared,
        arguments.barriers,
        arguments.opt_in,
    )
    result = footprint.recommended() if arguments.block is None else footprint.at(arguments.block)
    if arguments.format == "json":
        print(json.dumps({"arch": footprint.arch.arch, **vars(result)}, indent=2))
    else:
        print(_explained(footprint, result.block))
    return 0 if result.blocks_per_sm else 1


def _explained(footprint: Footprint, block: int) -> str:
    now, best = footprint.at(block), footprint.recommended()
    verdict = f"cannot launch, because of {limits(now.limited_by)}"
    if now.blocks_per_sm:
        verdict = f"{percent(now.occupancy)} occupancy, {residency(now)}"
    steps = [
        ("", "", line) if index else (name, allowed, line)
        for name, allowed, reason in arithmetic.steps(footprint, block)
        for index, line in enumerate(reason.split("\n"))
    ]
    most = footprint.arch.registers_per_thread
    facts = [("Registers", f"{arithmetic.allocation(footprint)}; a thread may have {most}")]
    if best.blocks_per_sm:
        facts.append(
            (
                "Block size",
                f"{best.block} recommended ({percent(best.occupancy)}); up to {now.max_block} can launch",
            )
        )
    if cliffs := arithmetic.cliffs(footprint, block):
        facts.append(("Next cliff", " · ".join(cliffs)))
    chart = text_chart(footprint.by_block_size(), block, rows=8)
    headline = f"{block} threads on {footprint.arch.arch}: {verdict}"
    return "\n\n".join([headline, aligned(steps), aligned(facts), chart])
