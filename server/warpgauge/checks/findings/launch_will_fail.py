"""launch-will-fail: a launch that CUDA refuses."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from warpgauge.checks.check import Check, Subject
from warpgauge.checks.launches.fixes import launch_fixes
from warpgauge.checks.launches.messages import refusal_finding
from warpgauge.checks.launches.verdicts import LaunchVerdicts
from warpgauge.model import Code, Finding, Severity


def run(subject: Subject) -> Iterator[Finding]:
    for refused in subject.fact(LaunchVerdicts).refused:
        if not refused.is_one_of_several:
            finding = refusal_finding(CHECK, refused, subject)
            yield replace(finding, severity=Severity.WARNING) if refused.uncertainty else finding


CHECK = Check(
    Code.LAUNCH_WILL_FAIL,
    Severity.ERROR,
    "CUDA will refuse this launch",
    run,
    needs=(LaunchVerdicts,),
    fixes=launch_fixes,
)
