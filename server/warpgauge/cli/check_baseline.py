"""Holds the files of a `check` against its baseline."""

from __future__ import annotations

import argparse
import os
from collections.abc import Sequence
from dataclasses import replace
from functools import cache

from warpgauge.base.files import text_or_nothing
from warpgauge.base.paths import canonical
from warpgauge.checks.findings.regression import regression
from warpgauge.checks.policy import shown
from warpgauge.cli.many_files import Checked, check_files
from warpgauge.cli.selection import Selection
from warpgauge.features.baseline.compare import compared, is_version_1, usual_archs
from warpgauge.features.baseline.names import Names
from warpgauge.features.baseline.version_1 import Attribution
from warpgauge.model import Accuracy, ArchOrigin, CaveatKind, Code, Finding, Kernel, Severity, WarpgaugeError
from warpgauge.model.baselines import Baseline, Change, Comparison, Difference
from warpgauge.source.units import is_cuda_source
from warpgauge.views.formats.comparison import EXCUSED, regression_message, renewal_note

_NOT_RUN = (CaveatKind.UNASKED_BUILD, CaveatKind.CHANGED_BUILD)
Regressions = Sequence[tuple[Kernel, Difference]]


class Gate:
    def __init__(self, baseline: Baseline, path: str, arguments: argparse.Namespace) -> None:
        """`path` is the baseline's, or for a commit that of the repository's .git."""
        self._baseline, self._arguments = baseline, arguments
        self._path, self._names = os.path.abspath(path), Names(path, arguments.paths)
        self._named = set(map(canonical, arguments.paths))

    def check(self, files: Sequence[str]) -> tuple[list[Checked], Comparison]:
        checked = [
            self._on_known_archs(each)
            for each in check_files(files, self._arguments, self._archs, self._is_old)
        ]
        return self.judge(checked)

    def judge(self, checked: Sequence[Checked]) -> tuple[list[Checked], Comparison]:
        self._refuse_guesses(checked)
        reports, is_first = [each.report for each in checked], self._arguments.shard[0] == 1
        comparison, regressed = compared(
            reports,
            self._baseline,
            self._names,
            self._path,
            is_first,
            Selection.of(self._arguments).has_signature,
            {self._names.of(each.report.path) for each in checked if each.settings.fail_on_slowdown},
            is_commit=bool(self._arguments.against),
        )
        results, excused = [], set[Difference]()
        for each in checked:
            file = self._names.of(each.report.path)
            own = [(kernel, difference) for kernel, difference in regressed if difference.file == file]
            counted: Regressions = own
            if is_version_1(self._baseline, file):
                each, counted = self._by_version_1(each, own)
            excused |= {difference for _, difference in own} - {difference for _, difference in counted}
            results.append(_with_regressions(each, counted, self._arguments.against or "the baseline"))
        differences = tuple(
            replace(each, change=Change.CHANGED if each.before else Change.ADDED) if each in excused else each
            for each in comparison.differences
        )
        is_old = any(self._is_old(each.path) for each in reports)
        notes = (renewal_note(self._arguments.baseline, len(excused)),) if is_old else ()
        return results, replace(comparison, differences=differences, notes=(*comparison.notes, *notes))

    def _refuse_guesses(self, checked: Sequence[Checked]) -> None:
        """Such a comparison would pass or fail by chance."""
        for each in checked:
            file = self._names.of(each.report.path)
            records = (
                r for section in self._baseline.get(file, {}).values() for r in section.kernels.values()
            )
            guesses = (c for made in each.report.compilations for c in made.caveats if c.is_a_guess)
            if (guess := next(guesses, None)) and any(
                record.accuracy == Accuracy.EXACT for record in records
            ):
                cure = "Give --trusted" if guess.kind in _NOT_RUN else "Mend that"
                raise WarpgaugeError(
                    f"the records of {file} are exact, but its flags are now guessed: {guess}. "
                    f"{cure}, or renew the baseline"
                )

    def _is_old(self, path: str) -> bool:
        """Whether its records are of version 1, whose release read no build scripts."""
        return is_version_1(self._baseline, self._names.of(path))

    def _archs(self, path: str) -> list[str]:
        return usual_archs(self._baseline, self._names.of(path))

    def _on_known_archs(self, checked: Checked) -> Checked:
        """The release that wrote version 1 may have missed the build's architecture; then its own is used."""
        path, compilations = checked.report.path, checked.report.compilations
        known = self._baseline.get(file := self._names.of(path), {})
        if not (known and compilations and is_version_1(self._baseline, file)) or any(
            each.arch in known or each.arch_from == ArchOrigin.CHOSEN or each.is_prebuilt
            for each in compilations
        ):
            return checked
        return check_files(
            [path],
            argparse.Namespace(**{**vars(self._arguments), "arch": sorted(known)}),
            self._archs,
            self._is_old,
        )[0]

    def _by_version_1(self, checked: Checked, regressed: Regressions) -> tuple[Checked, Regressions]:
        """The file with only the failures that count, and the regressions that count."""
        report, sections = checked.report, self._baseline.get(self._names.of(checked.report.path), {})
        # That release found only .cu files in a folder, so nothing in another file could fail it.
        if not (sections or is_cuda_source(report.path) or report.path in self._named):
            report = replace(report, diagnostics=tuple(map(_excused, report.diagnostics)))
            return replace(checked, report=report, is_excused=True), ()
        attribution = Attribution(report, sections, checked.settings.trusted)
        findings = tuple(
            _excused(each)
            if each.severity == Severity.ERROR and not _counts(each, checked, attribution)
            else each
            for each in report.diagnostics
        )
        checked = replace(checked, report=replace(report, diagnostics=findings))
        return checked, [(k, d) for k, d in regressed if attribution.counts_regression(k, d.before)]


def _counts(error: Finding, checked: Checked, attribution: Attribution) -> bool:
    is_fatal = error.code == Code.COMPILE_ERROR and checked.has_no_figures
    return is_fatal or attribution.counts_error(error)


def _excused(finding: Finding) -> Finding:
    if finding.severity != Severity.ERROR:
        return finding
    return replace(finding, severity=Severity.WARNING, message=f"{finding.message}\n{EXCUSED}")


def _with_regressions(checked: Checked, regressed: Regressions, against: str) -> Checked:
    if not regressed:
        return checked
    text_of, report = cache(text_or_nothing), checked.report
    own = [regression(k, regression_message(k.name, d, against), text_of) for k, d in regressed]
    # The settings' severities are in the other findings already, and must not undo an excuse.
    severity = {code: level for code, level in checked.settings.severity.items() if code == Code.REGRESSION}
    return replace(
        checked,
        report=replace(report, diagnostics=shown((*report.diagnostics, *own), report, severity, text_of)),
    )
