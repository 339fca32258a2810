"""warpgauge doctor"""

from __future__ import annotations

import argparse
import platform

from warpgauge import __version__
from warpgauge.cli.compiling import add_options, print_json, snapshot_of
from warpgauge.features.doctor import Health, Requirement, examine, has_nvcc
from warpgauge.views.text import aligned

_SIGNS = {Health.OK: "✓", Health.MISSING: "–", Health.BROKEN: "✗"}


def configure(parser: argparse.ArgumentParser) -> None:
    add_options(parser)
    parser.add_argument("--has-nvcc", action="store_true", help="print nothing; exit 0 if there is an nvcc")


def run(arguments: argparse.Namespace) -> int:
    if arguments.has_nvcc:
        return 0 if has_nvcc() else 1
    snapshot = snapshot_of("", arguments)
    ourselves = Requirement("warpgauge", Health.OK, f"{__version__} on Python {platform.python_version()}")
    parts = [ourselves, *examine(snapshot.options, snapshot.flags)]
    if arguments.format == "json":
        print_json({"parts": [vars(part) for part in parts]})
    else:
        rows = []
        for part in parts:
            rows.append((_SIGNS[part.status], part.name, part.detail))
            if part.fix:
                rows.append(("", "  to fix, run", part.fix))
        print(aligned(rows))
    return int(any(part.status == Health.BROKEN for part in parts))
