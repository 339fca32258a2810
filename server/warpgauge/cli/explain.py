"""warpgauge explain"""

from __future__ import annotations

import argparse
import sys

from warpgauge.features.explain import explanation
from warpgauge.model import Code, WarpgaugeError
from warpgauge.model.validation import suggestion
from warpgauge.views.text import aligned


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "code", nargs="?", metavar="CODE", help="such as register-spill; without one, all codes"
    )


def run(arguments: argparse.Namespace) -> int:
    if arguments.code is None:
        from warpgauge.checks.registry import checks

        print(aligned([(code, check.summary) for code, check in checks().items()]))
        return 0
    name, names = arguments.code.strip("[]").lower().replace("_", "-"), [code.value for code in Code]
    if name not in names:
        meant = next((each for each in names if name in each.split("-")), name)
        advice = suggestion(meant, names) or "; warpgauge explain lists them"
        raise WarpgaugeError(f"no finding has the code {arguments.code!r}{advice}")
    page = explanation(Code(name))
    if sys.stdout.isatty():
        from rich.console import Console
        from rich.markdown import Markdown

        Console().print(Markdown(page))
    else:
        print(page, end="")
    return 0
