"""warpgauge check"""

from __future__ import annotations

import argparse
import sys
from collections.abc import Sequence

from warpgauge.cli.compiling import add_options, positive, print_json, progress_bar, snapshot_of
from warpgauge.cli.main import COULD_NOT_RUN
from warpgauge.engine.analyzer import Analyzer
from warpgauge.engine.batch import files_under, in_parallel, merged
from warpgauge.model import Code, Finding, Location, Report, Severity, WarpgaugeError
from warpgauge.toolchain.process import Job
from warpgauge.views.as_json import report_json
from warpgauge.views.text import printable


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("paths", nargs="+", metavar="PATH", help="files, or folders of .cu files")
    add_options(parser)
    parser.add_argument("--jobs", "-j", type=positive, metavar="N", help="files to compile at once")


def run(arguments: argparse.Namespace) -> int:
    reports, refusals = analyze_files(files_under(arguments.paths), arguments)
    whole = merged([*reports, *refusals])
    if arguments.format == "json":
        print_json(report_json(whole))
    else:
        _print_text(reports)
    if refusals:
        return COULD_NOT_RUN
    failed = any(compilation.failed for compilation in whole.compilations)
    return int(failed or any(finding.severity == Severity.ERROR for finding in whole.diagnostics))


def analyze_files(files: Sequence[str], arguments: argparse.Namespace) -> tuple[list[Report], list[Report]]:
    """The reports, and one with an error for each file that could not be tried. If none could, it raises."""
    analyzer, snapshots = Analyzer(), [snapshot_of(file, arguments) for file in files]
    with progress_bar("Compiling", len(files)) as advance:

        def work(index: int, job: Job) -> Report:
            try:
                return analyzer.analyze(snapshots[index], job).report
            finally:
                advance()

        results = dict(zip(files, in_parallel(range(len(files)), work, Job(), arguments.jobs), strict=True))
    errors = {file: str(result) for file, result in results.items() if isinstance(result, WarpgaugeError)}
    if errors and len(errors) == len(files):
        raise WarpgaugeError("\n".join(dict.fromkeys(errors.values())))
    for file, message in errors.items():
        print(
            printable(f"warpgauge: {message if file in message else f'{file}: {message}'}"), file=sys.stderr
        )
    return [result for result in results.values() if isinstance(result, Report)], [
        Report(file, diagnostics=(Finding(Code.COMPILE_ERROR, Severity.ERROR, Location(file, 1), message),))
        for file, message in errors.items()
    ]


def _print_text(reports: Sequence[Report]) -> None:
    from rich.console import Console

    from warpgauge.views import terminal

    console = Console(highlight=False, width=None if sys.stdout.isatty() else 200)
    printed: set[Finding] = set()
    for report in reports:
        for part in terminal.file_report(report):
            console.print(part)
        console.print()
        if new := [finding for finding in report.diagnostics if finding not in printed]:
            console.print(*map(terminal.finding_text, new), sep="\n", end="\n\n", soft_wrap=True)
        printed.update(new)
    console.print(terminal.summary(merged(reports), len(reports)))
