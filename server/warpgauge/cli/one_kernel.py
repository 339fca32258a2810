"""What the commands about one kernel have in common."""

from __future__ import annotations

import argparse

from warpgauge.cli.compiling import snapshot_of
from warpgauge.engine.analysis import Analysis
from warpgauge.engine.analyzer import Analyzer
from warpgauge.engine.kernel_choice import instances_named, most_demanding
from warpgauge.engine.verify import require_figures
from warpgauge.model import Kernel, WarpgaugeError
from warpgauge.toolchain.process import Job


def add_kernel(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", metavar="FILE")
    parser.add_argument(
        "--kernel",
        required=True,
        metavar="NAME",
        help="such as saxpy or 'tile<16>'; a template's name alone is its most demanding instance",
    )


def chosen_kernel(arguments: argparse.Namespace, with_launches: bool) -> tuple[Analysis, Kernel]:
    """The build's other architectures are not compiled."""
    if len(arguments.arch or ()) > 1:
        raise WarpgaugeError(f"{arguments.command} takes one --arch at a time")
    for analysis in Analyzer().analyses(snapshot_of(arguments.file, arguments), Job()):
        if analysis.report.explained or not with_launches:
            break
    require_figures(analysis.report)
    return analysis, most_demanding(instances_named(analysis.report.kernels, arguments.kernel))
