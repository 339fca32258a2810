"""Takes one text through the stages, each of which gives an analysis that knows more than the last."""

from __future__ import annotations

from abc import ABC, abstractmethod
from contextlib import AbstractContextManager
from dataclasses import replace
from functools import cache

from warpgauge.checks.access_words import with_silenced_groups
from warpgauge.checks.check import Phase, Subject
from warpgauge.checks.launches.verdicts import LaunchVerdicts
from warpgauge.engine.analysis import Analysis
from warpgauge.engine.artifact import Artifact
from warpgauge.engine.attempt import attempt, with_failures
from warpgauge.engine.backends.backend import Backend, Preparation, Request
from warpgauge.engine.checking import run_checks
from warpgauge.engine.device_code import DeviceCode
from warpgauge.engine.empty_kernels import emptiness_of
from warpgauge.engine.facts.registry import Facts
from warpgauge.engine.purpose import Purpose
from warpgauge.engine.timing import timed
from warpgauge.engine.variants.previews import Previews, previews
from warpgauge.gpu.devices import gpus_named, local_gpu
from warpgauge.model import Body, Gpu, Report, Stage, Step, StepFailure
from warpgauge.model.facts import Accesses, Hazards, LocalUse
from warpgauge.occupancy.architectures import base_arch, gpus_of
from warpgauge.settings import Settings
from warpgauge.toolchain.unit import Target


class Pipeline(ABC):
    """One snapshot on its way. For one thread at a time."""

    @abstractmethod
    def early(self) -> Analysis | None:
        """What is quick: provisional figures, or the confirmed ones where those need no long compile."""

    @abstractmethod
    def reach(self, stage: Stage) -> Analysis:
        """Runs the stages up to this one. Code that does not compile stays at FIGURES."""

    def prepare(self, preparation: Preparation) -> None:
        """Speeds up the next edit's compile. It needs the figures."""
        return


class Finished(Pipeline):
    """For a file in which there is nothing to compile."""

    def __init__(self, analysis: Analysis) -> None:
        self._analysis = analysis

    def early(self) -> Analysis:
        return self._analysis

    def reach(self, stage: Stage) -> Analysis:
        return self._analysis


class Compiling(Pipeline):
    _facts: Facts  # about the hints' architecture, from the figures on

    def __init__(self, empty: Analysis, backend: Backend, request: Request) -> None:
        self._analysis, self._backend, self._request = empty, backend, request
        self._reached, self._previews = Stage.PROVISIONAL, Previews()

    def early(self) -> Analysis | None:
        with self._timed("early figures"):
            artifact = self._backend.early_artifact(self._request)
            if artifact and not artifact.provisional:
                self._add_figures(artifact)
                return self._analysis
        if not artifact:
            return None
        artifact, path = self._narrowed(artifact), self._analysis.snapshot.path
        report = Report(
            path,
            (artifact.compilation,),
            artifact.kernels,
            stage=Stage.PROVISIONAL,
            may_launch=artifact.may_launch,
        )
        return replace(self._analysis, report=report)

    def reach(self, stage: Stage) -> Analysis:
        if self._is_due(Stage.FIGURES, stage):
            with self._timed("figures"):
                self._add_figures(self._backend.first_artifact(self._request))
        if self._is_due(Stage.LAUNCHES, stage):
            with self._timed("launches"):
                self._add_launches(self._facts)
        if self._is_due(Stage.HAZARDS, stage):
            with self._timed("hazards"):
                self._add_hazards(self._facts)
        if self._is_due(Stage.ACCESSES, stage):
            with self._timed("accesses"):
                self._add_accesses(self._facts)
                self._add_preview_accesses()
        if self._is_due(Stage.COMPLETE, stage):
            with self._timed("other architectures"):
                self._add_other_architectures()
        analysis = self._analysis
        return self._previews.listed_in(analysis) if analysis.snapshot.lists_previews else analysis

    def prepare(self, preparation: Preparation) -> None:
        analysis, job = self._analysis, self._request.job
        if not analysis.artifacts or not (code := analysis.artifacts[0].code) or code.failed:
            return
        with self._timed(f"preparing {preparation}"):
            outcome = attempt(
                Step.PREPARATION,
                analysis.snapshot.path,
                lambda: self._backend.prepare(preparation, code, job),
            )
        self._analysis = replace(analysis, report=with_failures(analysis.report, outcome))

    def _is_due(self, stage: Stage, wanted: Stage) -> bool:
        return self._reached < stage <= wanted and not self._analysis.report.failed

    def _timed(self, name: str) -> AbstractContextManager[None]:
        return timed(self._analysis.snapshot.path, name, self._request.job)

    def _report_at(self, stage: Stage) -> Report:
        self._reached = max(self._reached, stage)
        return replace(self._analysis.report, stage=self._reached)

    def _add_figures(self, artifact: Artifact | None) -> None:
        if not artifact:
            self._analysis = replace(self._analysis, report=self._report_at(Stage.COMPLETE))
            return
        gpu = _chosen_gpu(self._analysis.settings, artifact.compilation.arch)
        report = replace(
            self._report_at(Stage.FIGURES),
            not_instantiated=artifact.not_instantiated,
            gpu=gpu,
            may_launch=artifact.may_launch,
        )
        self._analysis = replace(self._analysis, report=report)
        self._facts = self._add_artifact(artifact)
        is_shown = self._request.until == Stage.COMPLETE and self._request.purpose.shows_findings
        if is_shown or self._analysis.snapshot.lists_previews:
            self._add_previews()

    def _narrowed(self, artifact: Artifact) -> Artifact:
        only, settings, compilation = (
            self._analysis.snapshot.only,
            self._analysis.settings,
            artifact.compilation,
        )
        named = (
            gpu.name for gpu in gpus_named(settings.arch, "off") if gpu.arch == base_arch(compilation.arch)
        )
        artifact = replace(artifact, compilation=replace(compilation, gpus=tuple(dict.fromkeys(named))))
        return (artifact.with_only(only) if only else artifact).with_caveats(self._request.project.doubts)

    def _add_artifact(self, whole: Artifact) -> Facts:
        analysis, artifact, project = self._analysis, self._narrowed(whole), self._request.project
        compilations = (*analysis.report.compilations, artifact.compilation)
        report = replace(
            analysis.report,
            compilations=tuple(self._backend.in_report_order(compilations)),
            kernels=analysis.report.kernels + artifact.kernels,
            dependencies=analysis.report.dependencies | artifact.inputs | project.watched,
        )
        artifacts, problems = (*analysis.artifacts, artifact), tuple(project.problems)
        facts = Facts(artifact, self._backend, self._request, cache(analysis.text_of))
        analysis = replace(analysis, artifacts=artifacts, problems=problems)
        analysis = _checked(analysis, report, Phase.COMPILED, facts)
        self._analysis = analysis.with_report(analysis.report)
        return facts

    def _add_previews(self) -> None:
        analysis, report = self._analysis, self._analysis.report
        if not (code := analysis.artifacts[0].code) or not report.not_instantiated:
            return
        text_of = cache(analysis.text_of)
        outcome = attempt(
            Step.PREVIEWS,
            report.path,
            lambda: previews(report.not_instantiated, self._backend, self._request, code, text_of),
        )
        if isinstance(outcome, StepFailure):
            self._analysis = analysis.with_report(with_failures(report, outcome))
        else:
            self._previews = outcome
            self._analysis = analysis.with_report(replace(report, previews=outcome.shown))

    def _add_preview_accesses(self) -> None:
        analysis, report = self._analysis, self._analysis.report
        if not self._previews.codes or not self._request.purpose.is_for_an_editor:
            return
        text_of = cache(analysis.text_of)
        outcome = attempt(
            Step.ACCESSES,
            report.path,
            lambda: self._previews.accesses(text_of, self._backend.cache, self._request.job),
        )
        if isinstance(outcome, StepFailure):
            self._analysis = analysis.with_report(with_failures(report, outcome))
        else:
            arch = report.compilations[0].arch
            accesses = with_silenced_groups(replace(report, accesses=outcome), arch, text_of).accesses
            self._analysis = replace(analysis, report=replace(report, preview_accesses=accesses))

    def _add_launches(self, facts: Facts) -> None:
        if self._analysis.artifacts[-1].compilation.has_no_code:
            self._analysis = self._analysis.with_report(self._report_at(Stage.LAUNCHES))
            return
        analysis, report = self._analysis, self._report_at(Stage.LAUNCHES)
        verdicts = facts.get(LaunchVerdicts)
        launches, uses = report.launches + verdicts.launches, report.uses + verdicts.uses
        if self._request.purpose == Purpose.SURVEYING:
            report = with_failures(replace(report, launches=launches), *facts.failures)
            self._analysis = replace(analysis, report=self._with_empty_kernels(report))
            return
        analysis = _checked(analysis, report, Phase.EXPLAINED, facts)
        report = analysis.report
        local_bytes, arch = facts.get(LocalUse).local_bytes, self._analysis.artifacts[-1].compilation.arch
        kernels = tuple(
            replace(kernel, local_bytes=local_bytes[kernel.mangled_name])
            if kernel.arch == arch and kernel.mangled_name in local_bytes
            else kernel
            for kernel in report.kernels
        )
        report = self._with_empty_kernels(replace(report, kernels=kernels, launches=launches, uses=uses))
        self._analysis = analysis.with_report(report)

    def _with_empty_kernels(self, report: Report) -> Report:
        artifact, text_of = self._analysis.artifacts[-1], cache(self._analysis.text_of)
        if not (code := artifact.code) or all(kernel.body == Body.WORKS for kernel in artifact.kernels):
            return report
        request, arch = replace(self._request, purpose=Purpose.REPORT), artifact.compilation.arch

        def compiled_for(target: Target) -> DeviceCode:
            return self._backend.recompiled(request, code.retargeted(target))

        found = attempt(
            Step.EMPTY_KERNELS,
            report.path,
            lambda: emptiness_of(artifact.kernels, code, text_of, compiled_for),
        )
        if isinstance(found, StepFailure):
            return with_failures(report, found)
        kernels = tuple(
            replace(each, emptiness=found.get(each.mangled_name, each.emptiness))
            if each.arch == arch
            else each
            for each in report.kernels
        )
        empty = {kernel.key for kernel in kernels if kernel.emptiness}
        launches = (
            replace(each, occupancy=None) if each.kernel_key in empty else each for each in report.launches
        )
        return replace(report, kernels=kernels, launches=tuple(launches))

    def _add_hazards(self, facts: Facts) -> None:
        report, compilation = self._report_at(Stage.HAZARDS), self._analysis.artifacts[-1].compilation
        if compilation.has_no_code or self._request.purpose == Purpose.SURVEYING:
            self._analysis = replace(self._analysis, report=report)
            return
        unchecked = facts.get(Hazards).unchecked
        kernels = tuple(
            replace(each, hazards_not_checked=unchecked.get(each.mangled_name))
            if compilation.made(each)
            else each
            for each in report.kernels
        )
        analysis = _checked(self._analysis, replace(report, kernels=kernels), Phase.SIMULATED, facts)
        self._analysis = analysis.with_report(analysis.report)

    def _add_accesses(self, facts: Facts) -> None:
        report, compilation = self._report_at(Stage.ACCESSES), self._analysis.artifacts[-1].compilation
        if compilation.has_no_code or self._request.purpose == Purpose.SURVEYING:
            self._analysis = replace(self._analysis, report=report)
            return
        report = replace(report, accesses=report.accesses + facts.get(Accesses).accesses)
        report = with_silenced_groups(report, compilation.arch, cache(self._analysis.text_of))
        analysis = _checked(self._analysis, report, Phase.PREDICTED, facts)
        self._analysis = analysis.with_report(analysis.report)

    def _add_other_architectures(self) -> None:
        for artifact in self._analysis.artifacts[0].other_architectures():
            facts = self._add_artifact(artifact)
            if not artifact.compilation.failed:
                self._add_launches(facts)
                self._add_hazards(facts)
                self._add_accesses(facts)
        self._analysis = replace(self._analysis, report=self._report_at(Stage.COMPLETE))


def _checked(analysis: Analysis, report: Report, phase: Phase, facts: Facts) -> Analysis:
    """With this report, and the phase's findings about the latest artifact. `with_report` shows those."""
    subject = Subject(report, analysis.artifacts[-1].compilation, analysis.settings, cache(analysis.text_of))
    findings, report = run_checks(phase, subject, facts)
    return replace(analysis, report=report, findings=(*analysis.findings, *findings))


def _chosen_gpu(settings: Settings, arch: str) -> Gpu | None:
    """The GPU that the user named, else the local GPU, else a common GPU of the architecture."""
    candidates = [*gpus_named(settings.arch, settings.gpu), local_gpu(settings.gpu), *gpus_of(arch)]
    return next((gpu for gpu in candidates if gpu and gpu.arch == base_arch(arch)), None)
