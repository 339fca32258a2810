"""warpgauge baseline"""

from __future__ import annotations

import argparse
import os

from warpgauge.cli.compiling import print_json
from warpgauge.cli.many_files import add_paths, check_files
from warpgauge.engine.batch import files_under
from warpgauge.features.baseline.compare import recorded, usual_archs
from warpgauge.features.baseline.file import read_baseline, write_baseline
from warpgauge.features.baseline.names import Names
from warpgauge.model import Accuracy, Code, Report, WarpgaugeError
from warpgauge.views.formats.as_json import SCHEMA
from warpgauge.views.text import counted, one_line


def configure(parser: argparse.ArgumentParser) -> None:
    add_paths(parser, ("text", "json"))
    parser.add_argument(
        "--output",
        "-o",
        required=True,
        metavar="FILE",
        help="an existing one keeps its figures of other files",
    )


def run(arguments: argparse.Namespace) -> int:
    output, files = os.path.abspath(arguments.output), files_under(arguments.paths)
    if not os.path.isdir(os.path.dirname(output)):
        raise WarpgaugeError(f"cannot write {output}: its folder does not exist")
    is_new = not os.path.exists(output) or (os.path.isfile(output) and not os.path.getsize(output))
    old, names = {} if is_new else read_baseline(output), Names(output, arguments.paths)
    checked = check_files(files, arguments, lambda path: usual_archs(old, names.of(path)))
    failed = [
        each.report for each in checked if each.is_refused or any(c.failed for c in each.report.compilations)
    ]
    if failed:
        causes = "".join(f"\n  {names.of(report.path)}: {_first_error(report)}" for report in failed[:10])
        raise WarpgaugeError(
            f"{output} was not written, since {counted(len(failed), 'file')} gave no figures:{causes}"
        )
    reports = [each.report for each in checked]
    new, gone = recorded(reports, names), set(filter(names.is_in_a_given_folder, names.gone(old)))
    kept = {file: sections for file, sections in old.items() if file not in new and file not in gone}
    write_baseline(output, {**kept, **new})
    kernels = [kernel for report in reports for kernel in report.kernels]
    count = len({(kernel.path, kernel.signature) for kernel in kernels})
    if arguments.format == "json":
        counts = {"kernels": count, "files": len(new), "kept_files": len(kept)}
        print_json({"schema": SCHEMA, "path": output, **counts})
        return 0
    archs = ", ".join(sorted({arch for sections in new.values() for arch in sections}))
    total = f"{counted(count, 'kernel')} in {counted(len(new), 'file')}"
    print(one_line(f"{arguments.output}: {total}, for {archs}."))
    if kept:
        print(f"The figures of {counted(len(kept), 'other file')} were kept.")
    if inexact := len({(k.path, k.signature) for k in kernels if k.accuracy != Accuracy.EXACT}):
        print(f"The figures of {counted(inexact, 'kernel')} are not exact; warpgauge check says why.")
    return 0


def _first_error(report: Report) -> str:
    errors = (each.message for each in report.diagnostics if each.code == Code.COMPILE_ERROR)
    return one_line(next(errors, "it does not compile"))
