"""warpgauge bench"""

from __future__ import annotations

import argparse

from warpgauge.base.jobs import Job
from warpgauge.cli.compiling import add_options, print_json, snapshot_of
from warpgauge.cli.one_kernel import KERNEL_HELP, asking_which
from warpgauge.engine.analyzer import Analyzer
from warpgauge.features.bench.benchmark import benchmark
from warpgauge.features.bench.choice import kernel_named
from warpgauge.features.bench.language.comment import BenchSpec, items, named_arguments
from warpgauge.features.verify.verification import require_gpu
from warpgauge.views.pages.benchmark import benchmark_json, benchmark_text


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", metavar="FILE")
    parser.add_argument("--kernel", required=True, metavar="NAME", help=KERNEL_HELP)
    given = parser.add_argument_group("the run", "Each of these overrides its part of the kernel's comment.")
    given.add_argument(
        "--arg", action="append", metavar="NAME=VALUE", help="such as n=1<<20 or 'x=float[n] random'"
    )
    extent = given.add_mutually_exclusive_group()
    extent.add_argument("--threads", default="", metavar="X[,Y,Z]", help="threads in all")
    extent.add_argument("--grid", default="", metavar="X[,Y,Z]", help="blocks in all")
    given.add_argument("--shared", default="", metavar="BYTES", help="dynamic shared memory, such as 4*block")
    given.add_argument(
        "--block",
        action="append",
        metavar="SIZE",
        help="such as 128,256 or 16x16; the first is the reference",
    )
    add_options(parser)


def run(arguments: argparse.Namespace) -> int:
    require_gpu(snapshot := snapshot_of(arguments.file, arguments))
    options = BenchSpec(
        named_arguments(items(",".join(arguments.arg or ()))),
        items(arguments.threads),
        items(arguments.grid),
        arguments.shared,
        items(",".join(arguments.block or ())),
    )
    analysis = Analyzer().analyze(snapshot)
    kernel = asking_which(lambda name: kernel_named(analysis, name, options), arguments.kernel)
    result = benchmark(analysis, kernel, Job(), options)
    if arguments.format == "json":
        print_json(benchmark_json(result))
    else:
        print(benchmark_text(result), end="")
    return int(any(timing.failure or timing.wrong for timing in result.timings))
