"""bad-setting: something in a settings file or a compilation database that cannot be used."""

from __future__ import annotations

from collections.abc import Iterator

from warpgauge.checks.check import Check, Phase, Subject
from warpgauge.model import Code, Finding, Location, Severity, WarpgaugeError
from warpgauge.model.facts import SettingProblems
from warpgauge.occupancy.architectures import arch_name


def run(subject: Subject) -> Iterator[Finding]:
    for problem in subject.fact(SettingProblems).problems:
        yield CHECK.finding(problem.location, problem.message)
    for budget in subject.settings.budgets:
        try:
            arch_name(budget.get("arch", subject.compilation.arch))
        except WarpgaugeError as error:
            message = f"the budget for '{budget['kernel']}' is ignored: {error}"
            yield CHECK.finding(Location(subject.report.path, 1), message)


CHECK = Check(
    Code.BAD_SETTING,
    Severity.WARNING,
    "A setting cannot be used",
    run,
    needs=(SettingProblems,),
    phase=Phase.COMPILED,
    one_per_place=False,
)
