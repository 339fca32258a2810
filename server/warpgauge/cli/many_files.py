"""What the commands about many files have in common."""

from __future__ import annotations

import argparse
import sys
from collections.abc import Sequence
from functools import partial

from warpgauge.cli.compiling import add_options, positive, selection_of, snapshot_of
from warpgauge.cli.progress import progress_bar
from warpgauge.features.gate.checking import Files
from warpgauge.views.text import printable


def add_paths(parser: argparse.ArgumentParser, formats: Sequence[str]) -> None:
    parser.add_argument(
        "paths", nargs="+", metavar="PATH", help="CUDA, Python or OpenCL files, folders, PTX or binaries"
    )
    for name, kind in (("python", "Python files that hold kernels"), ("opencl", "OpenCL files")):
        parser.add_argument(
            f"--{name}", action=argparse.BooleanOptionalAction, help=f"in folders, the {kind}; on by default"
        )
    add_options(parser, formats)
    parser.add_argument("--jobs", "-j", type=positive, metavar="N", help="files to compile at once")


def files_of(arguments: argparse.Namespace) -> Files:
    return Files(
        arguments.paths,
        snapshot_of("", arguments),
        selection_of(arguments),
        arguments.jobs,
        progress=partial(progress_bar, "Compiling"),
        on_refusal=lambda message: print(printable(f"warpgauge: {message}"), file=sys.stderr),
    )
