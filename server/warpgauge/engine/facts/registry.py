"""All facts. Each is worked out when it is first asked for, and once for each artifact."""

from __future__ import annotations

from collections.abc import Callable
from typing import TypeVar

from warpgauge.checks.check import TextOf
from warpgauge.checks.launches.verdicts import LaunchVerdicts
from warpgauge.engine.artifact import Artifact
from warpgauge.engine.attempt import attempt
from warpgauge.engine.backends.backend import Backend, Request
from warpgauge.engine.facts.launches import launch_verdicts
from warpgauge.engine.facts.local_memory import local_use
from warpgauge.engine.facts.remarks import ptxas_remarks
from warpgauge.model import Stage, StageFailure
from warpgauge.model.facts import CompileErrors, LocalUse, PtxasRemarks, SettingProblems

Fact = TypeVar("Fact")


class Facts:
    def __init__(self, artifact: Artifact, backend: Backend, request: Request, text_of: TextOf) -> None:
        self._path = request.unit.path
        self._providers: dict[type, tuple[Stage, Callable[[], object]]] = {
            CompileErrors: (Stage.CHECKS, lambda: artifact.errors),
            SettingProblems: (Stage.CHECKS, lambda: SettingProblems(tuple(request.project.problems))),
            PtxasRemarks: (Stage.CHECKS, lambda: ptxas_remarks(artifact.code)),
            LocalUse: (Stage.LOCAL_MEMORY, lambda: local_use(artifact.code, backend.cache, request.job)),
            LaunchVerdicts: (Stage.LAUNCHES, lambda: launch_verdicts(artifact, backend, request, text_of)),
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
    def failures(self) -> list[StageFailure]:
        return [each for each in self._outcomes.values() if isinstance(each, StageFailure)]
