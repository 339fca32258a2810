"""warpgauge check"""

from __future__ import annotations

import argparse
import re
import shlex
from functools import partial
from typing import TYPE_CHECKING

from warpgauge.cli.check_output import FORMATS, add_to_summary, print_outcome, print_refusal
from warpgauge.cli.compiling import add_patterns
from warpgauge.cli.many_files import add_paths, files_of
from warpgauge.features.gate.check import check
from warpgauge.model import WarpgaugeError

if TYPE_CHECKING:
    from warpgauge.features.gate.judging import Gate


def _shard(text: str) -> tuple[int, int]:
    match = re.fullmatch(r"([0-9]{1,9})/([0-9]{1,9})", text)
    if not match or not 1 <= int(match[1]) <= int(match[2]):
        raise argparse.ArgumentTypeError(f"{text!r} is not I/N with I from 1 to N, such as 2/4")
    return int(match[1]), int(match[2])


def configure(parser: argparse.ArgumentParser) -> None:
    add_paths(parser, FORMATS)
    add_patterns(parser)
    gates = parser.add_mutually_exclusive_group()
    gates.add_argument("--baseline", metavar="FILE", help="fail if a kernel is worse than this records")
    gates.add_argument("--against", metavar="REF", help="fail if a kernel is worse than in this git commit")
    parser.add_argument("--accesses", action="store_true", help="also list each memory access with its cost")
    parser.add_argument(
        "--shard", type=_shard, default=(1, 1), metavar="I/N", help="check the Ith of N parts of the files"
    )
    parser.add_argument("--summary", metavar="FILE", help="also add a summary in Markdown to this file")


def run(arguments: argparse.Namespace) -> int:
    try:
        gate = _gate(arguments)
        outcome = check(files_of(arguments), arguments.shard, gate)
    except WarpgaugeError as error:
        print_refusal(str(error), arguments.format)
        raise
    print_outcome(outcome, arguments.format, arguments.accesses, _renewal(arguments))
    if arguments.summary is not None:
        add_to_summary(outcome, arguments.summary, _renewal(arguments))
    return outcome.verdict.status


def _renewal(arguments: argparse.Namespace) -> str:
    """The command that records what this one checks."""
    words = ["warpgauge", "baseline", *arguments.paths, "--output", arguments.baseline or ""]
    words += (
        word
        for name in ("arch", "set")
        for each in getattr(arguments, name) or ()
        for word in (f"--{name}", each)
    )
    words += ["--compile-commands", arguments.compile_commands] if arguments.compile_commands else []
    words += ["--nvcc", arguments.nvcc] if arguments.nvcc else []
    words += ["--trusted"] if arguments.trusted else []
    words += (f"--no-{name}" for name in ("python", "opencl") if getattr(arguments, name) is False)
    return shlex.join([*words, "--", *arguments.nvcc_flags] if arguments.nvcc_flags else words)


def _gate(arguments: argparse.Namespace) -> Gate | None:
    if arguments.against is None and arguments.baseline is None:
        return None
    from warpgauge.features.gate.file import read_baseline
    from warpgauge.features.gate.judging import Wording, against_baseline
    from warpgauge.views.formats.comparison import not_compared_note, regression_words

    wording = Wording(regression_words, not_compared_note)
    if arguments.against is None:
        return partial(against_baseline, read_baseline(arguments.baseline), arguments.baseline, wording)
    from warpgauge.features.gate.against import against_commit

    return partial(against_commit, arguments.against, wording)
