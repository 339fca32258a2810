"""Holds the files of a `check` against its baseline."""

from __future__ import annotations

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache

from warpgauge.base.files import text_or_nothing
from warpgauge.binary.names import name_of
from warpgauge.checks.findings.regression import regression
from warpgauge.checks.policy import shown
from warpgauge.engine.recall import BUILD_NOT_RUN
from warpgauge.features.gate.check import Shard
from warpgauge.features.gate.checking import Checked, Files, check_files
from warpgauge.features.gate.compare import compared, usual_archs
from warpgauge.features.gate.names import Names
from warpgauge.features.gate.recorded_targets import as_recorded, under_todays_names
from warpgauge.model import Accuracy, Code, Kernel, Report, WarpgaugeError
from warpgauge.model.baselines import Baseline, Comparison, Difference

Regressions = Sequence[tuple[Kernel, Difference]]
# Checks a shard's files, and compares them with something earlier.
Gate = Callable[[Files, Shard], tuple[list[Checked], Comparison]]


@dataclass(frozen=True)
class Wording:
    """The views' words for what a gate adds to a report."""

    regression: Callable[[str, Difference, str | None], list[str]]  # of a kernel's name, and the commit
    not_compared: Callable[[Sequence[str]], str]


def against_baseline(
    baseline: Baseline, path: str, wording: Wording, files: Files, shard: Shard
) -> tuple[list[Checked], Comparison]:
    names = Names(path, files.paths)
    checked = check_files(shard.own, files, lambda file: usual_archs(baseline, names.of(file)))
    reports = [each.report for each in checked]
    baseline = under_todays_names(baseline, reports, names)
    reports, notes = as_recorded(reports, baseline, names, files)
    results, comparison = Judge(baseline, path, files, shard, wording).judge(checked, reports)
    return results, replace(comparison, notes=(*comparison.notes, *notes))


class Judge:
    def __init__(
        self,
        baseline: Baseline,
        path: str,
        files: Files,
        shard: Shard,
        wording: Wording,
        ref: str | None = None,
    ) -> None:
        """`path` is the baseline's, or for the commit `ref` that of the repository's .git."""
        self._baseline, self._ref, self._wording = baseline, ref, wording
        self._path, self._names = os.path.abspath(path), Names(path, files.paths)
        self._is_wanted, self._shard = files.selection.has_signature, shard

    def judge(
        self, checked: Sequence[Checked], reports: Sequence[Report]
    ) -> tuple[list[Checked], Comparison]:
        """`reports` have the figures to compare."""
        self._refuse_guesses(checked)
        self._refuse_unread_texts(checked)
        own = {self._names.of(each.path) for each in reports}
        of_other_shards = set(map(self._names.of, self._shard.others))
        comparison, regressed = compared(
            reports,
            self._baseline,
            self._names,
            self._path,
            lambda file: file in own or (self._shard.is_first and file not in of_other_shards),
            self._is_wanted,
            {self._names.of(each.report.path) for each in checked if each.settings.fail_on_slowdown},
            self._ref,
        )
        results = []
        for each in checked:
            file = self._names.of(each.report.path)
            worse = [(kernel, difference) for kernel, difference in regressed if difference.file == file]
            results.append(self._with_regressions(each, worse))
        notes = [self._wording.not_compared(comparison.not_compared)] if comparison.not_compared else []
        return results, replace(comparison, notes=(*comparison.notes, *notes))

    def _refuse_unread_texts(self, checked: Sequence[Checked]) -> None:
        """A recorded kernel would count as removed, whatever has become of it."""
        for each in checked:
            file, found = self._names.of(each.report.path), {kernel.name for kernel in each.report.kernels}
            recorded = (name for section in self._baseline.get(file, {}).values() for name in section.kernels)
            lost = (name_of(name).short for name in recorded if self._is_wanted(name))
            if each.unread_text and (name := next((name for name in lost if name not in found), None)):
                raise WarpgaugeError(f"{name} in {file} cannot be compared: {each.unread_text.message}")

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
                cure = "Give --trusted" if guess.kind in BUILD_NOT_RUN else "Mend that"
                renewal = "" if self._ref else ", or renew the baseline"
                raise WarpgaugeError(
                    f"the records of {file} are exact, but its flags are now guessed: {guess}. "
                    f"{cure}{renewal}"
                )

    def _with_regressions(self, checked: Checked, regressed: Regressions) -> Checked:
        if not regressed:
            return checked
        text_of, report = cache(text_or_nothing), checked.report
        own = [
            regression(kernel, self._wording.regression(kernel.label, difference, self._ref), text_of)
            for kernel, difference in regressed
        ]
        # The other findings have their severities already, and an old error must stay a warning.
        severity = {
            code: level for code, level in checked.settings.severity.items() if code == Code.REGRESSION
        }
        diagnostics = shown((*report.diagnostics, *own), report, severity, text_of)
        return replace(checked, report=replace(report, diagnostics=diagnostics))
