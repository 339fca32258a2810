"""warpgauge tune"""

from __future__ import annotations

import argparse

from warpgauge.base.jobs import Job
from warpgauge.checks.caps import cap_proposals
from warpgauge.cli.compiling import add_options, positive, print_json
from warpgauge.cli.one_kernel import add_kernel, chosen_kernel
from warpgauge.cli.progress import progress_bar
from warpgauge.engine.analyzer import Analyzer
from warpgauge.features.tune.measuring import measured_options
from warpgauge.model import Stage
from warpgauge.views.pages.tuning import tuning_json, tuning_text


def configure(parser: argparse.ArgumentParser) -> None:
    add_kernel(parser)
    parser.add_argument(
        "--time", action="store_true", help="on a GPU: run each option with the kernel's benchmark comment"
    )
    add_options(parser)
    parser.add_argument("--jobs", "-j", type=positive, metavar="N", help="options to compile at once")


def run(arguments: argparse.Namespace) -> int:
    analyzer = Analyzer()
    analysis, kernel = chosen_kernel(analyzer, arguments, Stage.LAUNCHES)
    proposals = cap_proposals(kernel, analysis.report, analysis.text_of)
    with progress_bar("Compiling", len(proposals) - 1) as advance:
        options = measured_options(
            analyzer, analysis, proposals, Job(), arguments.jobs, arguments.time, advance
        )
    if arguments.format == "json":
        print_json(tuning_json(options, analysis.report))
    else:
        print(tuning_text(options, analysis.report), end="")
    return 0
