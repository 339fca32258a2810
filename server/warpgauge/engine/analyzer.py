"""The pipeline: a snapshot yields a series of analyses, each knowing more than the last."""

from __future__ import annotations

import logging
from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial

from warpgauge.base.cache import Cache
from warpgauge.base.files import normalized, read_text, refuse_if_large
from warpgauge.base.jobs import Cancelled, Job
from warpgauge.base.paths import canonical
from warpgauge.base.scratch import sweep_abandoned
from warpgauge.checks.findings.compile_error import compile_errors
from warpgauge.checks.findings.over_budget import over_budget
from warpgauge.checks.policy import shown
from warpgauge.engine.analysis import Analysis, compilation_of, not_instantiated
from warpgauge.engine.artifact import Build
from warpgauge.engine.backends.nvcc.backend import Builder
from warpgauge.engine.backends.nvcc.edited_kernel import LastBuild, only_the_edited_kernel
from warpgauge.engine.backends.nvcc.includers import Includers
from warpgauge.engine.explain import explain
from warpgauge.gpu.devices import local_gpu
from warpgauge.model import Gpu, Report, Snapshot
from warpgauge.occupancy.architectures import base_arch, gpus_of, named_gpu
from warpgauge.project.project import Project
from warpgauge.project.tree import Listings
from warpgauge.settings import Settings
from warpgauge.source.signatures import may_hold_kernels, signatures
from warpgauge.source.units import is_cuda_source, is_header
from warpgauge.toolchain.compiler import Compiler
from warpgauge.toolchain.discovery import Toolchain, find_toolchain

log = logging.getLogger(__name__)
Stage = Callable[[Analysis], Report]
_MANY_FILES = 6


class Analyzer:
    """Safe to use from several threads. What it remembers only makes it quicker."""

    def __init__(self, file_count: int = 1) -> None:
        """With many files to come, compilers share the work that each file starts with."""
        sweep_abandoned()
        self._compiler = Compiler(Cache(), file_count >= _MANY_FILES)
        self._listings = Listings()
        self._last: dict[str, LastBuild] = {}
        self._includers = Includers()

    def close(self) -> None:
        self._compiler.close()

    def toolchain(self, nvcc: str, job: Job) -> Toolchain:
        return find_toolchain(nvcc, job, self._compiler.store)

    def forget(self, path: str) -> None:
        self._last.pop(path, None)
        self._includers.forget(path)

    def analyze(self, snapshot: Snapshot, job: Job | None = None, *, figures_only: bool = False) -> Analysis:
        """The last analysis; with `figures_only`, the first, which has the hints' architecture alone."""
        series = self.analyses(snapshot, job or Job(), to_the_end=not figures_only)
        return next(series) if figures_only else deque(series, 1)[0]

    def analyses(
        self,
        snapshot: Snapshot,
        job: Job,
        *,
        editing: bool = False,
        fresh: bool = False,
        to_the_end: bool = False,
        later_stages: tuple[Stage, ...] = (),
        overlay: Stage = lambda analysis: analysis.report,
    ) -> Iterator[Analysis]:
        """Raises WarpgaugeError where nothing can be compiled. The job takes on the project's settings.

        `overlay` adds to every report what is known already, and must be quick. With `to_the_end` only the
        last analysis is wanted, so later work may slow the first.
        """
        for analysis in self._series(snapshot, job, editing, fresh, to_the_end, later_stages):
            report, settings = overlay(analysis), analysis.settings
            excesses = over_budget(report, settings.budgets, analysis.text_of) if report.explained else ()
            diagnostics = shown((*report.diagnostics, *excesses), settings.severity, analysis.text_of)
            yield replace(analysis, report=replace(report, diagnostics=diagnostics))

    def _series(
        self,
        snapshot: Snapshot,
        job: Job,
        editing: bool,
        fresh: bool,
        to_the_end: bool,
        later_stages: tuple[Stage, ...],
    ) -> Iterator[Analysis]:
        project = Project(replace(snapshot, path=canonical(snapshot.path)))
        job.settings = project.settings
        snapshot = _with_own_text(project.snapshot, project.settings)
        builder, path = Builder(project, self._compiler, self._listings, job), snapshot.path
        analysis = Analysis(snapshot, builder, (), Report(path))
        is_cuda = is_cuda_source(path) or may_hold_kernels(snapshot.texts[path])
        if not is_cuda and (is_header(path) or path not in project.commands(path)):
            yield analysis
            return
        if editing and not fresh and (early := self._provisional(analysis)):
            yield early
        with builder.host_pass.beside_the_compile_of(path if to_the_end else None):
            build = self._includers.first_build(analysis, editing, fresh)
            if is_header(path) and not build.has_kernels_in(path) and not signatures(snapshot.texts[path]):
                yield analysis  # it may only mention __global__, and then its errors are not ours to show
                return
            targets, arch_from = builder.targets(build.recipe)
            yield (analysis := _with_build(analysis, build, arch_from))
            if build.failed:
                return
            if editing:
                self._last[path] = LastBuild.of(build)
                job.background = True
                analysis = _tried(partial(self._warm_up, pruned=False), analysis)
            analysis = _tried(lambda known: explain(known, 0), analysis)
        yield (analysis := replace(analysis, report=replace(analysis.report, explained=True)))
        for stage in later_stages:
            yield (analysis := _tried(stage, analysis))
        if editing:
            _tried(partial(self._warm_up, pruned=True), analysis)
        for target in targets[1:]:
            other = builder.build(project.recipe(build.unit.path), target, snapshot.texts, fresh=fresh)
            analysis = _with_build(analysis, other, "chosen" if job.settings.arch else "the build's")
            yield (analysis := _tried(lambda known: explain(known, len(known.builds) - 1), analysis))

    def _warm_up(self, analysis: Analysis, pruned: bool) -> Report:
        build = analysis.builds[0]
        self._compiler.warm_up(build.unit, build.compiled.ptx or "", analysis.builder.job, pruned=pruned)
        return analysis.report

    def _provisional(self, analysis: Analysis) -> Analysis | None:
        builder, path, texts = analysis.builder, analysis.snapshot.path, analysis.snapshot.texts
        shortcut = only_the_edited_kernel(self._last[path], texts[path]) if path in self._last else None
        if not shortcut:
            return None
        recipe = next(self._includers.recipes(analysis))
        targets, arch_from = builder.targets(recipe)
        if builder.is_cached(recipe, targets[0], texts):
            return None
        build = builder.build(recipe, targets[0], {**texts, path: shortcut[0]}, editing=True)
        kernels = tuple(k for k in build.kernels() if (k.path, k.line) == (path, shortcut[1].line))
        report = Report(path, (compilation_of(build, arch_from),), kernels, provisional=True)
        return replace(analysis, report=report) if kernels else None


def _with_own_text(snapshot: Snapshot, settings: Settings) -> Snapshot:
    path, texts = snapshot.path, snapshot.texts
    if path in texts:
        refuse_if_large(path, len(texts[path]), settings.max_file_mb)
    text = normalized(texts[path]) if path in texts else read_text(path, settings.max_file_mb)
    return replace(snapshot, texts={**texts, path: text})


def _with_build(analysis: Analysis, build: Build, arch_from: str) -> Analysis:
    report, project = analysis.report, analysis.builder.project
    if not analysis.builds:
        gpu = _chosen_gpu(analysis.settings, build.unit.target.arch)
        report = replace(report, not_instantiated=not_instantiated(build), gpu=gpu)
    report = replace(
        report,
        compilations=(*report.compilations, compilation_of(build, arch_from)),
        kernels=report.kernels + build.kernels(),
        diagnostics=(*report.diagnostics, *project.problems, *compile_errors(build)),
        dependencies=report.dependencies | build.files | project.watched,
    )
    return replace(analysis, builds=(*analysis.builds, build), report=report)


def _chosen_gpu(settings: Settings, arch: str) -> Gpu | None:
    """The one that the user named, else the local one, else a common one of the architecture."""
    candidates = [*map(named_gpu, settings.arch), local_gpu(settings.gpu), *gpus_of(arch)]
    return next((gpu for gpu in candidates if gpu and gpu.arch == base_arch(arch)), None)


def _tried(stage: Stage, analysis: Analysis) -> Analysis:
    """A later stage that fails costs only what it would have added."""
    try:
        return replace(analysis, report=stage(analysis))
    except Cancelled:
        raise
    except Exception:
        log.exception("part of the analysis of %s failed; its figures stay", analysis.snapshot.path)
        return analysis
