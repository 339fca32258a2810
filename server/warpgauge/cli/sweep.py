"""warpgauge sweep"""

from __future__ import annotations

import argparse
import signal
import sys
from collections.abc import Iterator
from contextlib import closing

from warpgauge.base.jobs import Job
from warpgauge.cli.compiling import add_options, positive, print_json, snapshot_of
from warpgauge.cli.one_kernel import add_kernel, asking_which, require_one_source
from warpgauge.cli.progress import progress_bar
from warpgauge.engine.analyzer import Analyzer
from warpgauge.features.sweep.running import Effort, spec_for, sweeps
from warpgauge.features.sweep.space import require_sane_count
from warpgauge.features.sweep.subject import swept_named
from warpgauge.model import Stage
from warpgauge.model.sweeps import Sweep
from warpgauge.source.sweeps import SweepSpec, values_of
from warpgauge.views.sweeps.formats import sweep_csv, sweep_json, sweep_markdown, sweep_text
from warpgauge.views.sweeps.table import rows, sort_keys

_FORMATS = {"text": sweep_text, "csv": sweep_csv, "markdown": sweep_markdown}


def configure(parser: argparse.ArgumentParser) -> None:
    add_kernel(parser)
    add = parser.add_argument
    add(
        "--try",
        dest="values",
        action="append",
        metavar="NAME=A,B",
        help="values of a template parameter, macro or constant; by default, those in the sweep comment",
    )
    add(
        "--where",
        action="append",
        metavar="EXPR",
        help="keep only these, as in 'BM * BN <= 16384 && T != half'",
    )
    add("--block", default="", metavar="EXPR", help="threads in a block, as in 'BM * BN / 64' or TILE,TILE")
    add("--shared", default="", metavar="EXPR", help="bytes of dynamic shared memory")
    add(
        "--sort", default="", metavar="COLUMN", help="such as occupancy,registers; --sort=-registers reverses"
    )
    add(
        "--brief", action="store_true", help="leave out the worst access and the inner loop, which is quicker"
    )
    add("--time", action="store_true", help="on a GPU: run the variants with the kernel's benchmark comment")
    add_options(parser, ("text", "json", "csv", "markdown"))
    add("--jobs", "-j", type=positive, metavar="N", help="variants to compile at once")


def run(arguments: argparse.Namespace) -> int:
    where = tuple(arguments.where or ())
    given = SweepSpec(
        values_of(arguments.values or ()), where, arguments.block, arguments.shared, arguments.sort
    )
    require_sane_count(given)
    require_one_source(arguments)
    analyzer = Analyzer()
    analysis = analyzer.analyze(snapshot_of(arguments.file, arguments), until=Stage.FIGURES)
    swept = asking_which(lambda name: swept_named(analysis, name), arguments.kernel)
    spec = spec_for(swept, given)
    sort_keys(spec.sort, list(spec.values))
    effort = Effort(not arguments.brief, arguments.time, arguments.jobs)
    with closing(sweeps(analyzer, swept, spec, effort, Job())) as series:
        sweep = _followed(series)
    if arguments.format == "json":
        print_json(sweep_json(sweep, rows(sweep, spec.sort)))
    else:
        print(_FORMATS[arguments.format](sweep, rows(sweep, spec.sort)), end="")
    if not sweep.is_finished:
        print("warpgauge: interrupted; these are the variants so far", file=sys.stderr)
        return 128 + signal.SIGINT
    return 0


def _followed(series: Iterator[Sweep]) -> Sweep:
    """The last state of the sweep, which Ctrl-C may have cut short."""
    sweep = next(series)
    try:
        with progress_bar("Compiling", sweep.planned) as advance:
            while len(sweep.variants) < sweep.planned:
                sweep = next(series)
                advance()
        with progress_bar("Timing", sweep.viable if sweep.gpu else 0) as advance:
            while not sweep.is_finished:
                sweep = next(series)
                advance()
    except KeyboardInterrupt:
        pass
    return sweep
