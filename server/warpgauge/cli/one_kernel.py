"""What the commands about one kernel have in common."""

from __future__ import annotations

import argparse
import sys
from collections.abc import Callable
from typing import TypeVar

from warpgauge.binary.containers import is_prebuilt
from warpgauge.cli.compiling import snapshot_of
from warpgauge.cli.progress import without_bar
from warpgauge.engine.analysis import Analysis, require_figures
from warpgauge.engine.analyzer import Analyzer
from warpgauge.features.kernel_choice import AmbiguousName, instances_named
from warpgauge.model import Kernel, Stage, WarpgaugeError
from warpgauge.model.kernels import most_demanding
from warpgauge.views.text import one_line

Chosen = TypeVar("Chosen")
KERNEL_HELP = "such as saxpy or 'tile<16>', and for an overload saxpy:12 by its line or 'saxpy(float*, int)'"


def add_kernel(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", metavar="FILE")
    parser.add_argument(
        "--kernel",
        default="*",
        metavar="NAME",
        help=f"{KERNEL_HELP}; a template's name alone is its most demanding instance; "
        "not needed where the file has one kernel",
    )


def require_one_source(arguments: argparse.Namespace) -> None:
    if is_prebuilt(arguments.file):
        raise WarpgaugeError(
            f"{arguments.command} needs the source file, and {arguments.file} is already built"
        )
    if len(arguments.arch or ()) > 1:
        raise WarpgaugeError(f"{arguments.command} takes one --arch at a time")


def chosen_kernel(analyzer: Analyzer, arguments: argparse.Namespace, until: Stage) -> tuple[Analysis, Kernel]:
    require_one_source(arguments)
    analysis = analyzer.analyze(snapshot_of(arguments.file, arguments), until=until)
    require_figures(analysis.report)
    kernels = analysis.report.kernels
    if arguments.kernel == "*":  # a header's own kernels are meant, not its includer's
        kernels = tuple(each for each in kernels if each.path == analysis.report.path) or kernels
    return analysis, asking_which(
        lambda name: most_demanding(instances_named(kernels, name)), arguments.kernel
    )


def asking_which(kernel_named: Callable[[str], Chosen], name: str) -> Chosen:
    """In a terminal, a name that fits several kernels brings a question. Elsewhere the error lists them."""
    try:
        return kernel_named(name)
    except AmbiguousName as ambiguity:
        if not (sys.stdin and sys.stdin.isatty() and sys.stderr.isatty()):
            raise
        from rich.console import Console
        from rich.prompt import Prompt

        names = {str(number): each for number, each in enumerate(ambiguity.choices, 1)}
        for number, each in names.items():
            print(one_line(f"{number:>3}  {each}  {ambiguity.choices[each]}"), file=sys.stderr)
        try:
            with without_bar():
                answer = Prompt.ask("Which kernel", choices=list(names), console=Console(stderr=True))
        except EOFError:
            raise ambiguity from None
        return kernel_named(names[answer])
