"""What the commands about one kernel have in common."""

from __future__ import annotations

import argparse

from warpgauge.base.jobs import Job
from warpgauge.binary.containers import is_prebuilt
from warpgauge.cli.compiling import snapshot_of
from warpgauge.engine.analysis import Analysis
from warpgauge.engine.analyzer import Analyzer
from warpgauge.features.kernel_choice import first_analysis, instances_named, most_demanding
from warpgauge.model import Kernel, WarpgaugeError


def add_kernel(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", metavar="FILE")
    parser.add_argument(
        "--kernel",
        required=True,
        metavar="NAME",
        help="such as saxpy or 'tile<16>'; a template's name alone is its most demanding instance",
    )


def chosen_kernel(
    analyzer: Analyzer, arguments: argparse.Namespace, with_launches: bool
) -> tuple[Analysis, Kernel]:
    if is_prebuilt(arguments.file):
        raise WarpgaugeError(
            f"{arguments.command} needs the source file, and {arguments.file} is already built"
        )
    if len(arguments.arch or ()) > 1:
        raise WarpgaugeError(f"{arguments.command} takes one --arch at a time")
    analysis = first_analysis(analyzer.analyses(snapshot_of(arguments.file, arguments), Job()), with_launches)
    return analysis, most_demanding(instances_named(analysis.report.kernels, arguments.kernel))
