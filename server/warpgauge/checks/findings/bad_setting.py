"""bad-setting: something in a settings file or a compilation database that cannot be used."""

from __future__ import annotations

from collections.abc import Iterator

from warpgauge.checks.check import Check, Phase, Subject
from warpgauge.model import Code, Finding, Location, SettingProblem, Severity
from warpgauge.model.facts import SettingProblems
from warpgauge.source.assumptions import BadAssumption, read_assumptions
from warpgauge.source.sweeps import unreadable_comments


def run(subject: Subject) -> Iterator[Finding]:
    yield from map(bad_setting, subject.fact(SettingProblems).problems)
    for path in (
        {subject.report.path, *(each.path for each in subject.kernels)}
        if not subject.compilation.is_prebuilt
        else ()
    ):
        for each in read_assumptions(subject.text_of(path)):
            if isinstance(each, BadAssumption):
                yield CHECK.finding(Location(path, each.line), each.cause)
        for line, cause in unreadable_comments(subject.text_of(path)):
            yield CHECK.finding(Location(path, line), cause)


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
