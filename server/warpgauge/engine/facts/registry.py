"""All facts. Each is worked out when it is first asked for, and once for each artifact."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from typing import TypeVar

from warpgauge.checks.check import TextOf
from warpgauge.checks.launches.verdicts import LaunchVerdicts
from warpgauge.engine.artifact import Artifact
from warpgauge.engine.attempt import attempt
from warpgauge.engine.backends.backend import Backend, Request
from warpgauge.engine.device_code import DeviceCode
from warpgauge.engine.facts.accesses import predicted_accesses
from warpgauge.engine.facts.gaps import gaps, launch_gaps
from warpgauge.engine.facts.generic_shared import generic_shared_in
from warpgauge.engine.facts.hazards import hazards_of
from warpgauge.engine.facts.launches import launch_verdicts, of_its_kernels
from warpgauge.engine.facts.local_arrays import local_arrays
from warpgauge.engine.facts.local_memory import local_use
from warpgauge.engine.facts.remarks import dropped_calls, front_end_warnings, ptxas_remarks
from warpgauge.engine.facts.widenings import widenings_in
from warpgauge.engine.purpose import Purpose
from warpgauge.model import Step, StepFailure
from warpgauge.model.facts import (
    Accesses,
    CompileErrors,
    DroppedCalls,
    FrontEndWarnings,
    GenericShared,
    Hazards,
    HostCalls,
    LocalArrays,
    LocalUse,
    PtxasRemarks,
    SettingProblems,
    StackLimit,
    Widenings,
)
from warpgauge.project.flags.guesses import RELAXED_CONSTEXPR
from warpgauge.project.project import Project
from warpgauge.project.relatives import file_that_configures
from warpgauge.project.stack_limit import stack_limit_in_sources
from warpgauge.toolchain.options import Option

Fact = TypeVar("Fact")


class Facts:
    def __init__(self, artifact: Artifact, backend: Backend, request: Request, text_of: TextOf) -> None:
        self._path, self._code, self._text_of = request.unit.path, artifact.code, text_of
        configures = partial(request.project.search, file_that_configures)
        recompiled = partial(backend.recompiled, replace(request, purpose=Purpose.REPORT))
        without_debug = partial(recompiled, removing=(Option("G"),))
        relaxed = partial(recompiled, adding=(RELAXED_CONSTEXPR,))

        def with_texts(code: DeviceCode, texts: Mapping[str, str]) -> DeviceCode:
            return backend.recompiled(
                replace(request, purpose=Purpose.REPORT, texts={**request.texts, **texts}), code
            )

        def accesses() -> Accesses:
            launches, cache = self.get(LaunchVerdicts).accepted, backend.cache
            return predicted_accesses(artifact.code, artifact.kernels, launches, text_of, cache, request.job)

        def hazards() -> Hazards:
            launches = () if self.get(HostCalls).incomplete else self.get(LaunchVerdicts).accepted
            return hazards_of(artifact.code, artifact.kernels, launches, text_of, backend.cache, request.job)

        self._providers: dict[type, tuple[Step, Callable[[], object]]] = {
            CompileErrors: (Step.CHECKS, lambda: artifact.errors),
            SettingProblems: (Step.CHECKS, lambda: SettingProblems(tuple(request.project.problems))),
            Widenings: (Step.CHECKS, lambda: widenings_in(artifact)),
            GenericShared: (Step.CHECKS, lambda: generic_shared_in(artifact)),
            PtxasRemarks: (Step.CHECKS, lambda: ptxas_remarks(artifact.code)),
            FrontEndWarnings: (Step.CHECKS, lambda: front_end_warnings(artifact.code)),
            DroppedCalls: (Step.CHECKS, lambda: dropped_calls(artifact.code, relaxed)),
            LocalUse: (
                Step.LOCAL_MEMORY,
                lambda: local_use(artifact.code, request.purpose.shows_findings, backend.cache, request.job),
            ),
            LocalArrays: (
                Step.LOCAL_MEMORY,
                lambda: local_arrays(
                    artifact.code, artifact.kernels, self.get(LocalUse), text_of, with_texts
                ),
            ),
            StackLimit: (Step.CHECKS, lambda: _stack_limit(artifact.code, request.project)),
            Accesses: (Step.ACCESSES, accesses),
            HostCalls: (Step.LAUNCHES, artifact.host_calls),
            Hazards: (Step.HAZARDS, hazards),
            LaunchVerdicts: (
                Step.LAUNCHES,
                lambda: of_its_kernels(
                    launch_verdicts(
                        artifact.code,
                        self.get(HostCalls),
                        text_of,
                        request.job.settings,
                        configures,
                        without_debug,
                    ),
                    artifact,
                    text_of,
                ),
            ),
        }
        self._outcomes: dict[type, object] = {}

    def get(self, kind: type[Fact]) -> Fact:
        """The fact of this type. If finding it fails, the fact is empty and `failures` has the reason."""
        if kind not in self._outcomes:
            stage, provider = self._providers[kind]
            self._outcomes[kind] = attempt(stage, self._path, provider)
        outcome = self._outcomes[kind]
        return outcome if isinstance(outcome, kind) else kind()

    @property
    def failures(self) -> list[StepFailure]:
        failed = [each for each in self._outcomes.values() if isinstance(each, StepFailure)]
        calls = self._outcomes.get(HostCalls)
        if self._code and calls:
            failed += gaps(self._code, calls if isinstance(calls, HostCalls) else HostCalls(), self._text_of)
        for outcome in self._outcomes.values():
            if isinstance(outcome, LaunchVerdicts):
                failed += launch_gaps(outcome)
            elif isinstance(outcome, Accesses):
                failed += outcome.gaps
        return failed


def _stack_limit(code: DeviceCode | None, project: Project) -> StackLimit:
    if not code or not any(each.may_overflow_stack for each in code.kernels):
        return StackLimit()
    return project.search(stack_limit_in_sources, code.unit.path, code.files)
