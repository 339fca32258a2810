"""A report, together with the snapshot, settings and artifacts that features need for further work."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cache

from warpgauge.base.files import text_or_nothing
from warpgauge.checks.check import Phase, Subject
from warpgauge.checks.policy import shown
from warpgauge.engine.artifact import Artifact
from warpgauge.engine.checking import run_checks
from warpgauge.engine.device_code import DeviceCode
from warpgauge.model import Code, Finding, Kernel, Report, SettingProblem, Snapshot, Stage, WarpgaugeError
from warpgauge.settings import Settings
from warpgauge.source.python.literals import code_of


@dataclass(frozen=True)
class Analysis:
    snapshot: Snapshot  # its texts include the source file, even if that was read from disk
    settings: Settings
    report: Report
    artifacts: tuple[Artifact, ...] = ()
    findings: tuple[Finding, ...] = ()  # as the checks gave them, before severities and silencing
    problems: tuple[SettingProblem, ...] = ()  # those that the compile has met too
    parts: tuple[Analysis, ...] = ()  # of a Python or OpenCL file, whose report joins theirs

    def text_of(self, path: str) -> str:
        """Of a Python file, only the device code in it."""
        return self.written(path) if self.snapshot.embedded else code_of(path, self.written(path))

    @property
    def files_read(self) -> frozenset[str]:
        """Those of the user's that were compiled."""
        return frozenset(path for artifact in self.artifacts for path in artifact.inputs)

    def about(self, kernel: Kernel) -> Analysis:
        """The part that has this kernel, if there are parts."""
        made = (part for part in self.parts for each in part.report.compilations if each.made(kernel))
        return next(made, self)

    def code_with(self, kernel: Kernel) -> DeviceCode:
        artifact = next(each for each in self.artifacts if each.compilation.made(kernel))
        return artifact.code_of(kernel) if artifact.code_of else self.about(kernel).code_for(kernel.arch)

    @property
    def compiled_parts(self) -> list[Analysis]:
        """Itself or its parts, as far as each is one text that was compiled here."""
        return [each for each in self.parts or [self] if each.artifacts and each.artifacts[0].code]

    def written(self, path: str) -> str:
        texts = self.snapshot.texts
        return texts[path] if path in texts else text_or_nothing(path)

    def code_for(self, arch: str | None = None) -> DeviceCode:
        """The compiled code for `arch`, or by default for the architecture that hints show."""
        code = next(each.code for each in self.artifacts if arch in (None, each.compilation.arch))
        if code is None:
            raise WarpgaugeError(f"this needs the source file, and {self.snapshot.path} is already built")
        return code

    def with_report(self, report: Report) -> Analysis:
        """A copy with this report.

        Its findings are recomputed, since some depend on what later stages add.
        """
        text_of, findings = cache(self.text_of), list(self.findings)
        for compilation in report.compilations if report.stage >= Stage.LAUNCHES else ():
            subject = Subject(report, compilation, self.settings, text_of)
            found, report = run_checks(Phase.REPORTED, subject)
            findings += found
        for compilation in report.compilations[:1]:
            found, report = run_checks(Phase.CONCLUDED, Subject(report, compilation, self.settings, text_of))
            findings += found
        diagnostics = shown(findings, report, self.settings.severity, text_of)
        return replace(self, report=replace(report, diagnostics=diagnostics))


def require_figures(report: Report) -> None:
    if report.failed:
        error = next((each for each in report.diagnostics if each.code == Code.COMPILE_ERROR), None)
        cause = f" (line {error.location.line}: {error.uncut().message})" if error else ""
        raise WarpgaugeError(f"{report.path} does not compile{cause}")
    require_code(report)


def require_code(report: Report) -> None:
    if report.compilations and report.compilations[0].has_no_code:
        raise WarpgaugeError(f"{report.path} is built with no code that {report.arch} can run")
