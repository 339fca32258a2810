"""An open file's way through the pipeline, with what an editor adds: changes, live registers and verdicts."""

from __future__ import annotations

from dataclasses import dataclass, replace
from enum import StrEnum
from functools import cached_property

from warpgauge.base.jobs import Job
from warpgauge.engine.analysis import Analysis
from warpgauge.engine.analyzer import Analyzer
from warpgauge.engine.attempt import attempt, with_failures
from warpgauge.engine.backends.backend import Preparation
from warpgauge.engine.pipeline import Pipeline
from warpgauge.engine.purpose import Purpose
from warpgauge.engine.timing import timed
from warpgauge.features.changes import EarlierFigures
from warpgauge.features.gpus import cards_built_for, failing_cards
from warpgauge.features.live_registers import count_live_registers
from warpgauge.features.verify.verification import Verifications, with_verdicts
from warpgauge.model import FailingCard, LiveRegisters, Report, Snapshot, Stage, Step, StepFailure
from warpgauge.model.surveys import Card
from warpgauge.settings import Settings


class EditorStage(StrEnum):
    """In the order in which they run."""

    EARLY_FIGURES = "early figures"
    FIGURES = "figures"
    LAUNCHES = "launches"
    CHANGES = "changes"
    LIVE_REGISTERS = "live registers"
    VERDICTS = "verdicts"
    # After the launches, since hints wait for those to show a block size.
    PREPARING_SLICES = "preparing for slices"
    HAZARDS = "hazards"
    ACCESSES = "accesses"
    PREPARING_WHOLE_COMPILES = "preparing for whole compiles"
    OTHER_ARCHITECTURES = "other architectures"
    CARDS = "other cards"


_PIPELINE_STAGES = {
    EditorStage.FIGURES: Stage.FIGURES,
    EditorStage.LAUNCHES: Stage.LAUNCHES,
    EditorStage.HAZARDS: Stage.HAZARDS,
    EditorStage.ACCESSES: Stage.ACCESSES,
    EditorStage.OTHER_ARCHITECTURES: Stage.COMPLETE,
}
PREPARATIONS = {
    EditorStage.PREPARING_SLICES: Preparation.SLICES,
    EditorStage.PREPARING_WHOLE_COMPILES: Preparation.WHOLE_COMPILES,
}


@dataclass(frozen=True)
class Update:
    report: Report
    settings: Settings


class EditorRun:
    """One snapshot of an open file. Its stages run one at a time."""

    def __init__(
        self, analyzer: Analyzer, snapshot: Snapshot, purpose: Purpose, changes: EarlierFigures, job: Job
    ) -> None:
        self._analyzer, self._snapshot, self._purpose, self._job = analyzer, snapshot, purpose, job
        self.changes = changes  # to be passed to the file's next run
        self.analysis: Analysis | None = None
        self._live: tuple[LiveRegisters, ...] | None = None
        self._failing_cards: tuple[FailingCard, ...] | None = None
        self._verdicts: Verifications = {}
        self._failures: list[StepFailure] = []

    @cached_property
    def _pipeline(self) -> Pipeline:
        return self._analyzer.pipeline(self._snapshot, self._job, self._purpose)

    def take_verdicts(self, outcome: Verifications | StepFailure) -> None:
        """They come from outside, since only one process may use the GPU."""
        if isinstance(outcome, StepFailure):
            self._failures.append(outcome)
        else:
            self._verdicts = outcome

    def run(self, stage: EditorStage) -> Update | None:
        """None if the stage has added nothing that shows."""
        before = self._shown
        if stage == EditorStage.EARLY_FIGURES:
            self.analysis = self._pipeline.early()
        elif stage in _PIPELINE_STAGES:
            self.analysis = self._pipeline.reach(_PIPELINE_STAGES[stage])
        elif stage in PREPARATIONS:
            self._pipeline.prepare(PREPARATIONS[stage])
        elif stage == EditorStage.CHANGES and self.analysis:
            self._compare(self.analysis)
        elif stage == EditorStage.LIVE_REGISTERS and self.analysis:
            self._count_live_registers(self.analysis)
        elif stage == EditorStage.CARDS and self.analysis:
            self._check_cards(self.analysis)
        if not self.analysis or (self._shown == before and stage != EditorStage.VERDICTS):
            return None
        return Update(self._report(self.analysis), self.analysis.settings)

    @property
    def _shown(self) -> object:
        """An editor shows no difference between the last two stages."""
        report = self.analysis and self.analysis.report
        shown = report and replace(report, stage=min(report.stage, Stage.ACCESSES))
        return shown, self.changes.earlier, self._live, self._failing_cards, len(self._failures)

    def _report(self, analysis: Analysis) -> Report:
        is_due = analysis.report.stage == Stage.PROVISIONAL or self._cards(analysis)
        report = replace(
            analysis.report, live=self._live, failing_cards=self._failing_cards if is_due else ()
        )
        report = with_verdicts(report, self._verdicts)
        report = self.changes.compared(report) if analysis.settings.changes else report
        return analysis.with_report(with_failures(report, *self._failures)).report

    def _compare(self, analysis: Analysis) -> None:
        if not analysis.settings.changes or not analysis.compiled_parts:
            return
        path, job = self._snapshot.path, self._job.under(analysis.settings)
        with timed(path, EditorStage.CHANGES, job):
            outcome = attempt(Step.CHANGES, path, lambda: self.changes.updated(self._analyzer, analysis, job))
        if isinstance(outcome, StepFailure):
            self._failures.append(outcome)
        else:
            self.changes = outcome

    def _cards(self, analysis: Analysis) -> list[Card]:
        return cards_built_for(analysis.report, analysis.settings.arch)

    def _check_cards(self, analysis: Analysis) -> None:
        if not (cards := self._cards(analysis)):
            return
        path, job = self._snapshot.path, self._job.under(analysis.settings)
        with timed(path, EditorStage.CARDS, job):
            outcome = attempt(
                Step.CARDS, path, lambda: failing_cards(self._analyzer, self._snapshot, cards, job)
            )
        if isinstance(outcome, StepFailure):
            self._failures.append(outcome)
        self._failing_cards = () if isinstance(outcome, StepFailure) else outcome

    def _count_live_registers(self, analysis: Analysis) -> None:
        if not analysis.settings.live_registers:
            return
        path, job = analysis.report.path, self._job.under(analysis.settings)

        def count() -> tuple[LiveRegisters, ...]:
            text, cache = analysis.text_of(path), self._analyzer.cache
            codes = (part.code_for() for part in analysis.compiled_parts)
            return tuple(
                live for code in codes for live in count_live_registers(code, path, text, cache, job)
            )

        with timed(path, EditorStage.LIVE_REGISTERS, job):
            outcome = attempt(Step.LIVE_REGISTERS, path, count)
        if isinstance(outcome, StepFailure):
            self._failures.append(outcome)
        else:
            self._live = outcome
