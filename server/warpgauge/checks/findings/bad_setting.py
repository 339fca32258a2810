"""bad-setting: something in a settings file or a compilation database that cannot be used."""

from __future__ import annotations

from collections.abc import Iterator

from warpgauge.checks.check import Check, Phase, Subject
from warpgauge.model import Code, Finding, SettingProblem, Severity
from warpgauge.model.facts import SettingProblems


def run(subject: Subject) -> Iterator[Finding]:
    return map(bad_setting, subject.fact(SettingProblems).problems)


def bad_setting(problem: SettingProblem) -> Finding:
    return CHECK.finding(problem.location, problem.message)


CHECK = Check(
    Code.BAD_SETTING,
    Severity.WARNING,
    "A setting cannot be used",
    run,
    needs=(SettingProblems,),
    phase=Phase.COMPILED,
    one_per_place=False,
)
