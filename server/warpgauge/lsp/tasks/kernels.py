"""The tasks that look into one kernel, or launch a file's kernels."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from warpgauge.base.jobs import Job
from warpgauge.checks.caps import cap_proposals
from warpgauge.engine.analysis import Analysis, require_figures
from warpgauge.engine.analyzer import own_analyzer
from warpgauge.features.bench.benchmark import benchmark
from warpgauge.features.bench.choice import kernel_at
from warpgauge.features.bookmarks import Bookmark
from warpgauge.features.kernel_choice import instances_at
from warpgauge.features.register_peak import register_peak
from warpgauge.features.sass import change_since, listing
from warpgauge.features.tune.measuring import measured_options
from warpgauge.features.verify.verification import require_gpu, verified
from warpgauge.model import (
    Benchmark,
    Kernel,
    MeasuredOption,
    Report,
    Snapshot,
    Stage,
    WarpgaugeError,
)
from warpgauge.model.kernels import most_demanding
from warpgauge.views.pages.links import LinkedText, over_whole_statements
from warpgauge.views.pages.register_peak import peak_page
from warpgauge.views.pages.sass import listing_page
from warpgauge.views.pages.sass_changes import changes_page
from warpgauge.views.pages.tuning import tuning_page
from warpgauge.views.pages.verification import verification_text
from warpgauge.views.text import PAGE_WIDTH, one_line


@dataclass(frozen=True)
class KernelAt:
    snapshot: Snapshot
    line: int
    bookmark: Bookmark | None  # it counts before the line

    def found(self, until: Stage, job: Job) -> tuple[Analysis, Kernel]:
        snapshot = replace(self.snapshot, lists_previews=True)
        analysis = own_analyzer().analyze(snapshot, job, until)
        require_figures(analysis.report)
        path, kernels = analysis.snapshot.path, analysis.report.kernels
        if self.bookmark:
            return analysis, most_demanding(
                self.bookmark.instances(kernels, self.bookmark.file_among(kernels, path))
            )
        try:
            return analysis, most_demanding(instances_at(kernels, path, analysis.text_of(path), self.line))
        except WarpgaugeError:
            analysis = own_analyzer().analyze(snapshot, job, Stage.LAUNCHES)
            uses = (each for each in analysis.report.uses if each.location.line == self.line)
            if not (used := analysis.report.kernels_of(uses)):
                raise
            return analysis, most_demanding(used)


@dataclass(frozen=True)
class KernelPage:
    name: str
    bookmark: Bookmark
    content: LinkedText
    sources: Mapping[str, str]  # the texts that its links are about, by path
    options: Sequence[MeasuredOption] = ()

    @classmethod
    def of(
        cls, analysis: Analysis, kernel: Kernel, content: LinkedText, options: Sequence[MeasuredOption] = ()
    ) -> KernelPage:
        sources = {path: analysis.written(path) for path in {path for path, _ in content.links}}
        content = over_whole_statements(content, sources)
        return cls(
            one_line(kernel.label), Bookmark.of(kernel, analysis.report.kernels), content, sources, options
        )


def tune(job: Job, place: KernelAt) -> KernelPage:
    analysis, kernel = place.found(Stage.LAUNCHES, job)
    proposals = cap_proposals(kernel, analysis.report, analysis.text_of)
    options = measured_options(own_analyzer(), analysis, proposals, job)
    return KernelPage.of(analysis, kernel, LinkedText(tuning_page(options, analysis.report)), options)


def sass(job: Job, place: KernelAt, as_ptx: bool, ref: str | None) -> KernelPage:
    analysis, kernel = place.found(Stage.FIGURES, job)
    if ref is None:
        content = listing_page(kernel, listing(analysis, kernel, as_ptx, own_analyzer().cache, job), as_ptx)
    else:
        content = changes_page(change_since(ref, own_analyzer(), analysis, kernel, as_ptx, job))
    return KernelPage.of(analysis, kernel, content)


def registers(job: Job, place: KernelAt) -> KernelPage:
    analysis, kernel = place.found(Stage.FIGURES, job)
    peak = register_peak(analysis, kernel, own_analyzer().cache, job)
    return KernelPage.of(analysis, kernel, peak_page(peak, PAGE_WIDTH))


def figures(job: Job, snapshot: Snapshot) -> Report:
    return own_analyzer().analyze(snapshot, job, Stage.FIGURES).report


def verify(job: Job, snapshot: Snapshot) -> str:
    return verification_text(verified(own_analyzer(), snapshot, job))


def bench(job: Job, snapshot: Snapshot, line: int) -> Benchmark:
    require_gpu(snapshot)
    analysis = own_analyzer().analyze(snapshot, job)
    return benchmark(analysis, kernel_at(analysis, line), job)
