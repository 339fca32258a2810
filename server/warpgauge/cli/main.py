"""Reads the command line. A command's module is imported only when chosen, to keep start-up quick."""

from __future__ import annotations

import argparse
import atexit
import gc
import importlib
import os
import signal
import sys
from collections.abc import Container, Sequence

from warpgauge import __version__
from warpgauge.cli.progress import working
from warpgauge.model.errors import COULD_NOT_RUN, WarpgaugeError

# Each is a module of this package with `configure(parser)` and `run(arguments) -> int`.
COMMANDS = {
    "check": "show each kernel's registers, spills and occupancy, and what is wrong",
    "gpus": "show each kernel on each card: its occupancy, or why it cannot run",
    "explain": "describe a finding: its causes and fixes",
    "occupancy": "work out occupancy from a count of registers, with the arithmetic",
    "baseline": "record each kernel's figures, for check --baseline",
    "configure": "ask the project's own build system for its commands, once",
    "tune": "compile each register cap, and show its spills and occupancy",
    "sweep": "compile a kernel with many template arguments or macros, and compare them",
    "registers": "show which values are live where a kernel needs the most registers",
    "sass": "show a kernel's machine code or PTX under its source lines",
    "verify": "on a GPU: check the figures with quick launches that run none of your code",
    "bench": "on a GPU: time a kernel across block sizes",
    "server": "run the language server",
    "doctor": "show what was found, what is missing, and how to fix it",
    "completions": "print the script that completes these commands in a shell",
}
# What the progress bar says, where that is not "Compiling". None is for a command without a bar.
_ACTIVITIES = {
    "configure": "Asking the build",
    "verify": "Verifying",
    "bench": "Timing",
    "doctor": "Examining",
    **dict.fromkeys(("occupancy", "explain", "completions", "server")),
}


def parsers(chosen: Container[str]) -> tuple[argparse.ArgumentParser, list[argparse.ArgumentParser]]:
    """The program's parser, and each command's. Only the chosen commands get their options."""
    parser = argparse.ArgumentParser(
        prog="warpgauge",
        description="Registers, spills and occupancy of CUDA kernels.",
        epilog="Exit status: 0 no error found, 1 an error found, 2 the command could not run.",
    )
    parser.add_argument("--version", action="version", version=f"warpgauge {__version__}")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for name, summary in COMMANDS.items():
        command = commands.add_parser(name, help=summary, description=f"{summary[0].upper()}{summary[1:]}.")
        if name in chosen:
            module = importlib.import_module(f"warpgauge.cli.{name}")
            module.configure(command)
            command.set_defaults(run=module.run)
    return parser, list(commands.choices.values())


def parse(words: list[str]) -> argparse.Namespace:
    cut = words.index("--") if "--" in words else len(words)
    parser, _ = parsers(words[:1])
    arguments = parser.parse_args(words[:cut])
    arguments.nvcc_flags = tuple(words[cut + 1 :])
    return arguments


def main(argv: Sequence[str] | None = None) -> int:
    # The analyses make millions of small objects and few cycles.
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)  # Python's last collection would walk every object, for nothing
    arguments = parse(list(sys.argv[1:] if argv is None else argv))
    activity = _ACTIVITIES.get(arguments.command, "Compiling")
    if os.environ.get("WARPGAUGE_LOG", "0") not in ("", "0"):
        from warpgauge.base.lifetime import log_to_stderr

        log_to_stderr()
        activity = None  # the workers' lines would run into the bar
    # Leaving through an exception stops the compilers and removes their folders.
    for name in ("SIGTERM", "SIGHUP"):
        if hasattr(signal, name):
            signal.signal(getattr(signal, name), lambda number, _: sys.exit(128 + number))
    sys.stdout.reconfigure(errors="replace")  # type: ignore[union-attr]
    try:
        with working(activity):
            status: int = arguments.run(arguments)
        sys.stdout.flush()
        return status
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return COULD_NOT_RUN
    except (WarpgaugeError, OSError) as error:
        from warpgauge.views.text import printable

        print(f"warpgauge: {printable(str(error))}", file=sys.stderr)
        return COULD_NOT_RUN
    except Exception as error:
        print(f"warpgauge: failed with {error!a:.400}. This is a bug; please report it.", file=sys.stderr)
        return COULD_NOT_RUN
    except KeyboardInterrupt:
        return 128 + signal.SIGINT
