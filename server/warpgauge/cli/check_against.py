"""Holds the files of a `check` against a git commit, in place of a baseline."""

from __future__ import annotations

import argparse
import os
from collections.abc import Iterator, Sequence
from dataclasses import replace

from warpgauge.base.jobs import Job
from warpgauge.base.parallel import in_parallel
from warpgauge.binary.containers import is_prebuilt
from warpgauge.cli.check_baseline import Gate
from warpgauge.cli.compiling import snapshot_of
from warpgauge.cli.many_files import Checked, check_files
from warpgauge.cli.selection import Selection
from warpgauge.engine.analysis import Analysis
from warpgauge.engine.analyzer import Analyzer
from warpgauge.features.baseline.compare import recorded
from warpgauge.features.baseline.names import Names
from warpgauge.features.past import Past
from warpgauge.model import Report, WarpgaugeError
from warpgauge.model.baselines import Comparison
from warpgauge.project.history import repository_of
from warpgauge.source.units import is_cuda_source


def check_against(files: Sequence[str], arguments: argparse.Namespace) -> tuple[list[Checked], Comparison]:
    first, ref = arguments.paths[0], arguments.against
    past = Past.at(ref, os.path.join(first, "file") if os.path.isdir(first) else first, Job())
    if built := next(filter(is_prebuilt, files), None):
        raise WarpgaugeError(f"--against needs source files, and {built} is already built; use a baseline")
    if stray := next((each for each in files if not repository_of(os.path.realpath(each))), None):
        raise WarpgaugeError(f"a comparison with {ref} needs a git repository, and {stray} is in none")
    anchor = os.path.join(past.root, ".git")
    names, earlier, notes = Names(anchor, arguments.paths), list[Report](), set[str]()
    includers, not_compared = list[Report](), set[str]()

    def record_its_past(analyzer: Analyzer, analysis: Analysis, job: Job) -> None:
        if not analysis.artifacts:
            return
        includers.extend(_of_its_includer(past, analyzer, analysis, job))
        if not (snapshot := past.snapshot_of(analysis)):
            return
        then = analysis if snapshot is analysis.snapshot else analyzer.analyze(snapshot, job)
        if then.report.failed:
            not_compared.add(analysis.report.path)
            notes.add(f"Not compared, as it does not compile in {ref}: {names.of(snapshot.path)}.")
        earlier.append(analysis.report if then.report.failed else then.report)
        for script in past.changed_scripts(analysis):
            notes.add(f"{names.of(script)} has changed since {ref}, but both versions had its present flags.")

    checked = check_files(files, arguments, lambda _: (), also=record_its_past)
    has_new_file = len(earlier) < len(checked)
    earlier += _of_deleted_files(past, names, arguments, has_new_file, checked)
    results, comparison = Gate(recorded([*includers, *earlier], names), anchor, arguments).judge(checked)
    # Those were held against themselves.
    uncounted = sum(len(each.report.kernels) for each in checked if each.report.path in not_compared)
    return results, replace(
        comparison,
        path=past.root,
        ref=ref,
        unchanged=max(comparison.unchanged - uncounted, 0),
        notes=(*comparison.notes, *sorted(notes)),
    )


def _of_its_includer(past: Past, analyzer: Analyzer, analysis: Analysis, job: Job) -> Iterator[Report]:
    """A header's kernel may have been in the file that it is compiled through, and is then not new."""
    unit = analysis.report.compilations[0].path
    if unit == analysis.snapshot.path or analysis.parts or not analysis.report.kernels:
        return
    if (snapshot := past.snapshot_of(analysis, unit)) and snapshot is not analysis.snapshot:
        report = analyzer.analyze(replace(snapshot, only=None), job).report
        if not report.failed:
            yield report


def _of_deleted_files(
    past: Past, names: Names, arguments: argparse.Namespace, has_new_file: bool, checked: Sequence[Checked]
) -> Iterator[Report]:
    """A new file may be one of these, renamed, and its kernels are then not new."""
    gone = [
        each for each in past.history.files(past.root) if is_cuda_source(each) and not os.path.exists(each)
    ]
    wanted = [each for each in gone if has_new_file or names.is_in_a_given_folder(names.of(each))]
    texts, analyzer, selection = past.history.texts(wanted), Analyzer(), Selection.of(arguments)
    archs = sorted({each.arch for file in checked for each in file.report.compilations})

    def work(path: str, job: Job) -> Report:
        given = selection.narrowed(snapshot_of(path, arguments))
        snapshot = replace(given, texts={path: texts[path]}, options={"arch": archs, **given.options})
        analysis = analyzer.analyze(snapshot, job, figures_only=True)
        return analyzer.analyze(past.snapshot_of(analysis) or snapshot, job).report

    reports = in_parallel(list(texts), work, Job(), arguments.jobs)
    return (each for each in reports if isinstance(each, Report) and not each.failed)
