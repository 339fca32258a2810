"""warpgauge completions"""

from __future__ import annotations

import argparse

from warpgauge.cli.main import COMMANDS, parsers
from warpgauge.occupancy.architectures import architectures


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("shell", choices=("bash", "zsh", "fish"))


def run(arguments: argparse.Namespace) -> int:
    import shtab

    whole, commands = parsers(COMMANDS)
    for argument in (argument for command in commands for argument in command._actions):
        if argument.metavar in ("FILE", "PATH"):
            argument.complete = shtab.FILE  # type: ignore[attr-defined]
        elif argument.dest == "arch":
            argument.choices = list(architectures())
    print(shtab.complete(whole, arguments.shell))
    return 0
