"""Takes the parts of a file through the pipeline side by side, and joins their reports."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace

from warpgauge.checks.findings import not_checked
from warpgauge.checks.findings.bad_setting import bad_setting
from warpgauge.checks.findings.unknown_text import unknown_text
from warpgauge.engine.analysis import Analysis
from warpgauge.engine.backends.backend import Preparation
from warpgauge.engine.batch import merged
from warpgauge.engine.parts.excuses import excused
from warpgauge.engine.pipeline import Pipeline
from warpgauge.model import (
    ArchOrigin,
    Compilation,
    Finding,
    Location,
    Report,
    Snapshot,
    Stage,
    Step,
    StepFailure,
)
from warpgauge.model.embedded import Embedded
from warpgauge.occupancy.architectures import DEFAULT_ARCH
from warpgauge.source.python.reader import Reading

_LOST_LAUNCH = (
    "This launch was not checked: only a run can tell its kernel. "
    "Keep its block within that kernel's max_threads_per_block."
)


class InParts(Pipeline):
    def __init__(
        self,
        empty: Analysis,
        reading: Reading,
        finished: Sequence[Analysis],
        pipeline_of: Callable[[Snapshot], Pipeline],
    ) -> None:
        """`finished` are the parts that need no compile."""
        notes = [*map(unknown_text, reading.unknown), *map(bad_setting, reading.problems)]
        notes += [_not_read(Location(empty.report.path, 1), reading.gap)] if reading.gap else []
        notes += [not_checked.CHECK.finding(each, _LOST_LAUNCH) for each in reading.lost_launches]
        self._empty, self._notes, self._finished = empty, tuple(notes), finished
        self._parts = [pipeline_of(_snapshot(empty.snapshot, text)) for text in reading.texts]

    def early(self) -> Analysis | None:
        parts = [part.early() for part in self._parts]
        if all(part and part.report.stage > Stage.PROVISIONAL for part in parts):
            return self.reach(Stage.FIGURES)
        reports = [part.report for part in parts if part and part.report.stage == Stage.PROVISIONAL]
        if not reports:
            return None
        may_launch = any(report.may_launch for report in reports)
        report = replace(merged(reports), stage=Stage.PROVISIONAL, may_launch=may_launch)
        return replace(self._empty, report=report)

    def reach(self, stage: Stage) -> Analysis:
        parts = [excused(part.reach(stage)) for part in self._parts]
        return _joined(replace(self._empty, findings=self._notes), [*parts, *self._finished])

    def prepare(self, preparation: Preparation) -> None:
        for part in self._parts:
            part.prepare(preparation)


def unparsed(empty: Analysis, error: SyntaxError) -> Analysis:
    """Python's own tools tell of the error, and it may be syntax of a later Python than ours."""
    path = empty.report.path
    finding = _not_read(Location(path, error.lineno or 1), f"the Python cannot be parsed ({error.msg})")
    failed = Compilation(
        path, DEFAULT_ARCH, "", (), "", ArchOrigin.DEFAULT, failed=True, compiler_name="Python"
    )
    return replace(empty, findings=(finding,)).with_report(Report(path, (failed,)))


def _not_read(place: Location, cause: str) -> Finding:
    return not_checked.not_checked(StepFailure(Step.PYTHON, cause, False), place)


def _snapshot(whole: Snapshot, text: Embedded) -> Snapshot:
    return replace(whole, texts={**whole.texts, **dict(text.views)}, embedded=text)


def _joined(whole: Analysis, parts: Sequence[Analysis]) -> Analysis:
    # A report counts as failed by its first compilation, and one broken text must not cost the others.
    parts = sorted(parts, key=lambda each: (each.report.failed, not each.report.kernels))
    reports = [each.report for each in parts]
    stage = min((each.stage for each in reports if not each.failed), default=Stage.COMPLETE)
    report = replace(
        merged([whole.report, *reports]),
        stage=stage,
        gpu=next((each.gpu for each in reports if each.gpu), None),
        dependencies=frozenset[str]().union(*(each.dependencies for each in reports)),
        may_launch=any(each.may_launch for each in reports),
    )
    return replace(
        whole,
        artifacts=tuple(artifact for each in parts for artifact in each.artifacts),
        findings=(*whole.findings, *(finding for each in parts for finding in each.findings)),
        problems=tuple(dict.fromkeys(problem for each in parts for problem in each.problems)),
        parts=tuple(parts),
    ).with_report(replace(report, stage=Stage.FIGURES) if report.failed else report)
