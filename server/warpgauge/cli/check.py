"""warpgauge check"""

from __future__ import annotations

import argparse
import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache

from warpgauge.base.files import text_or_nothing
from warpgauge.checks.findings.over_budget import is_about
from warpgauge.checks.findings.regression import regression
from warpgauge.checks.policy import shown
from warpgauge.cli.check_output import FORMATS, CheckRun, add_to_summary, print_outcome
from warpgauge.cli.main import COULD_NOT_RUN
from warpgauge.cli.many_files import Checked, add_paths, check_files
from warpgauge.engine.batch import files_under
from warpgauge.features.baseline.compare import compared, usual_archs
from warpgauge.features.baseline.file import read_baseline
from warpgauge.features.baseline.names import Names
from warpgauge.model import Code, Kernel, Severity
from warpgauge.model.baselines import Difference
from warpgauge.views.formats.comparison import regression_message


def _shard(text: str) -> tuple[int, int]:
    match = re.fullmatch(r"([0-9]{1,9})/([0-9]{1,9})", text)
    if not match or not 1 <= int(match[1]) <= int(match[2]):
        raise argparse.ArgumentTypeError(f"{text!r} is not I/N with I from 1 to N, such as 2/4")
    return int(match[1]), int(match[2])


def configure(parser: argparse.ArgumentParser) -> None:
    add_paths(parser, FORMATS)
    parser.add_argument("--baseline", metavar="FILE", help="fail if a kernel is worse than this records")
    parser.add_argument(
        "--shard", type=_shard, default=(1, 1), metavar="I/N", help="check the Ith of N parts of the files"
    )
    parser.add_argument("--summary", metavar="FILE", help="also add a summary in Markdown to this file")


def run(arguments: argparse.Namespace) -> int:
    (shard, shards), files = arguments.shard, files_under(arguments.paths)
    files = sorted(files)[shard - 1 :: shards] if shards > 1 else files
    has_baseline = arguments.baseline is not None
    baseline = read_baseline(arguments.baseline) if has_baseline else {}
    names = Names(arguments.baseline or os.curdir, arguments.paths)
    checked = check_files(files, arguments, lambda path: usual_archs(baseline, names.of(path)))
    is_whole = shards == 1 and all(map(os.path.isdir, arguments.paths))
    outcome = CheckRun(checked, None, tuple(_unmatched_budgets(checked)) if is_whole else ())
    if has_baseline:
        reports, path = [each.report for each in checked], os.path.abspath(arguments.baseline)
        comparison, regressed = compared(reports, baseline, names, path, lists_gone_files=shard == 1)
        checked = [_with_regressions(each, names.of(each.report.path), regressed) for each in checked]
        outcome = CheckRun(checked, comparison, (*comparison.notes, *outcome.notes))
    print_outcome(outcome, arguments.format)
    if arguments.summary is not None:
        add_to_summary(outcome, arguments.summary)
    if any(each.is_refused for each in checked):
        return COULD_NOT_RUN
    failed = any(compilation.failed for compilation in outcome.whole.compilations)
    return int(
        failed
        or any(f.severity == Severity.ERROR or f.code == Code.REGRESSION for f in outcome.whole.diagnostics)
    )


def _with_regressions(checked: Checked, file: str, regressed: Sequence[tuple[Kernel, Difference]]) -> Checked:
    text_of = cache(text_or_nothing)
    own = [regression(k, regression_message(k.name, d), text_of) for k, d in regressed if d.file == file]
    findings = shown((*checked.report.diagnostics, *own), checked.report, checked.settings.severity, text_of)
    return replace(checked, report=replace(checked.report, diagnostics=findings))


def _unmatched_budgets(checked: Sequence[Checked]) -> Iterator[str]:
    """A note for each budget that matches no kernel, so that a misspelt pattern does not pass silently."""
    kernels = [kernel for each in checked for kernel in each.report.kernels]
    for pattern, budget in {b["kernel"]: b for each in checked for b in each.settings.budgets}.items():
        if not any(is_about(budget, kernel) for kernel in kernels):
            yield f"The budget for '{pattern}' fits none of these kernels."
