"""What the commands that compile have in common."""

from __future__ import annotations

import argparse
import json
import shutil
import sys
import tomllib
from collections.abc import Sequence

from warpgauge.features.kernel_patterns import KernelPattern
from warpgauge.features.selection import Selection
from warpgauge.model import Snapshot, WarpgaugeError
from warpgauge.occupancy.architectures import known_and_unknown
from warpgauge.project.flag_typos import refuse_typos
from warpgauge.settings import validate

_WIDTH_IN_A_PIPE = 180
_SETTINGS = ("arch", "nvcc", "compile_commands", "trusted", "python", "opencl")


def positive(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number, 1 or more")
    return int(text)


def add_options(parser: argparse.ArgumentParser, formats: Sequence[str] = ("text", "json")) -> None:
    parser.epilog = "Flags after -- go to nvcc, after the build's own."
    parser.add_argument("--arch", action="append", help="such as sm_90, 8.6 or H100; may be repeated")
    parser.add_argument("--format", choices=formats, default="text")
    parser.add_argument("--nvcc", metavar="PATH", help="the nvcc to use")
    parser.add_argument("--compile-commands", metavar="PATH", help="a compile_commands.json, or its folder")
    parser.add_argument(
        "--trusted",
        action="store_const",
        const=True,
        help="pass on all of the project's flags, and run its build even without a sandbox",
    )
    parser.add_argument(
        "--set", action="append", metavar="KEY=VALUE", help="any setting, as in warpgauge.toml"
    )


def add_patterns(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--kernel",
        action="append",
        metavar="PATTERN",
        help="only these kernels, such as 'gemm_*', 'tile<16>' or scale:12 for a line; may be repeated",
    )


def selection_of(arguments: argparse.Namespace) -> Selection:
    return Selection(tuple(map(KernelPattern, getattr(arguments, "kernel", None) or ())))


def options_of(arguments: argparse.Namespace) -> dict[str, object]:
    given = {name: getattr(arguments, name, None) for name in _SETTINGS}
    try:
        others = tomllib.loads("\n".join(arguments.set or ()))
    except tomllib.TOMLDecodeError as error:
        raise WarpgaugeError(f"--set takes KEY=VALUE as in TOML, with strings in quotes: {error}") from error
    # argparse has given its own options their types, and validating would import cattrs.
    own = {name: value for name, value in given.items() if value is not None}
    options, problems = validate({name: value for name, value in others.items() if name not in own})
    if problems:
        raise WarpgaugeError("; ".join(problems.values()))
    known_and_unknown(given["arch"] or ())
    return options | own


def snapshot_of(path: str, arguments: argparse.Namespace) -> Snapshot:
    refuse_typos(arguments.nvcc_flags)
    # Figures that are recorded or compared must not depend on how busy the machine is.
    is_gate = any(getattr(arguments, name, None) for name in ("baseline", "against", "output"))
    return Snapshot(path, options=options_of(arguments), flags=arguments.nvcc_flags, is_patient=is_gate)


def output_width() -> int:
    return shutil.get_terminal_size().columns if sys.stdout.isatty() else _WIDTH_IN_A_PIPE


def print_json(value: object) -> None:
    print(json.dumps(value, indent=2))
