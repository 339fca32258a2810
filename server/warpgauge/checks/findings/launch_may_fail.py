"""launch-may-fail: a value that the code itself names can reach a launch, and CUDA refuses that."""

from __future__ import annotations

from collections.abc import Iterator

from warpgauge.checks.check import Check, Subject
from warpgauge.checks.launches.fixes import launch_fixes
from warpgauge.checks.launches.messages import refusal_finding, shown_at
from warpgauge.checks.launches.verdicts import LaunchVerdicts
from warpgauge.model import Code, Finding, Severity


def run(subject: Subject) -> Iterator[Finding]:
    refused = subject.fact(LaunchVerdicts).refused
    certain = {shown_at(each, subject) for each in refused if not each.is_one_of_several}
    for each in refused:
        if shown_at(each, subject) not in certain:
            yield refusal_finding(CHECK, each, subject)


CHECK = Check(
    Code.LAUNCH_MAY_FAIL,
    Severity.WARNING,
    "CUDA will refuse this launch for one of the values that its code names",
    run,
    needs=(LaunchVerdicts,),
    fixes=launch_fixes,
)
