"""What the commands about many files have in common."""

from __future__ import annotations

import argparse
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from warpgauge.base.jobs import Job
from warpgauge.base.parallel import in_parallel
from warpgauge.binary.containers import is_prebuilt
from warpgauge.checks.findings.compile_error import could_not_compile
from warpgauge.cli.compiling import add_options, positive, progress_bar, snapshot_of
from warpgauge.engine.analyzer import Analyzer
from warpgauge.model import Report, Snapshot, WarpgaugeError
from warpgauge.project.flags.resolve import flags_for
from warpgauge.project.project import Project
from warpgauge.project.targets import ARCH_OPTIONS
from warpgauge.settings import Settings
from warpgauge.toolchain.options import values
from warpgauge.views.text import printable


@dataclass(frozen=True)
class Checked:
    report: Report
    settings: Settings
    is_refused: bool = False  # the file could not be analysed; the report's one error says why


def add_paths(parser: argparse.ArgumentParser, formats: Sequence[str]) -> None:
    parser.add_argument(
        "paths", nargs="+", metavar="PATH", help="source files, folders of .cu files, PTX or binaries"
    )
    add_options(parser, formats)
    parser.add_argument("--jobs", "-j", type=positive, metavar="N", help="files to compile at once")


def check_files(
    files: Sequence[str], arguments: argparse.Namespace, usual_archs: Callable[[str], Sequence[str]]
) -> list[Checked]:
    """Analyses the files in parallel. Raises WarpgaugeError if none of them can be analysed.

    `usual_archs` gives the architectures for a file whose build and settings name none.
    """
    analyzer, snapshots = Analyzer(len(files)), [snapshot_of(file, arguments) for file in files]
    with progress_bar("Compiling", len(files)) as advance:

        def work(snapshot: Snapshot, job: Job) -> Checked:
            try:
                analysis = analyzer.analyze(_with_archs(snapshot, usual_archs(snapshot.path)), job)
                return Checked(analysis.report, analysis.settings)
            finally:
                advance()

        results = dict(zip(files, in_parallel(snapshots, work, Job(), arguments.jobs), strict=True))
    errors = {file: str(result) for file, result in results.items() if isinstance(result, WarpgaugeError)}
    if errors and len(errors) == len(files):
        raise WarpgaugeError("\n".join(dict.fromkeys(errors.values())))
    for file, message in errors.items():
        print(
            printable(f"warpgauge: {message if file in message else f'{file}: {message}'}"), file=sys.stderr
        )
    return [
        result if isinstance(result, Checked) else _refused(file, result) for file, result in results.items()
    ]


def _with_archs(snapshot: Snapshot, archs: Sequence[str]) -> Snapshot:
    """Uses `archs` where the local GPU would decide, so that a laptop's run can be compared with CI's."""
    if not archs or is_prebuilt(snapshot.path) or (project := Project(snapshot)).settings.arch:
        return snapshot
    flags = flags_for(project, snapshot.path)
    if flags.is_the_builds or values(flags.options, *ARCH_OPTIONS):
        return snapshot
    return replace(snapshot, options={**snapshot.options, "arch": list(archs)})


def _refused(file: str, error: WarpgaugeError) -> Checked:
    finding = could_not_compile(file, str(error))
    return Checked(Report(file, diagnostics=(finding,)), Settings(), is_refused=True)
