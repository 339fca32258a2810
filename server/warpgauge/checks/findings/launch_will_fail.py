"""launch-will-fail: a launch that CUDA refuses."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from warpgauge.checks.check import Check, Subject
from warpgauge.checks.findings import not_checked
from warpgauge.checks.launches.fixes import launch_fixes
from warpgauge.checks.launches.limits import (
    block_at_bound,
    handover_refusals,
    is_handover_unchecked,
)
from warpgauge.checks.launches.messages import refusal_finding
from warpgauge.checks.launches.verdicts import LaunchVerdicts
from warpgauge.checks.places import name_location
from warpgauge.model import Code, Finding, Severity


def run(subject: Subject) -> Iterator[Finding]:
    for refused in subject.fact(LaunchVerdicts).refused:
        if not refused.is_one_of_several:
            finding = refusal_finding(CHECK, refused, subject)
            yield replace(finding, severity=Severity.WARNING) if refused.uncertainty else finding
    yield from _hanging_at_their_bounds(subject)


def _hanging_at_their_bounds(subject: Subject) -> Iterator[Finding]:
    """Kernels with no launch of a known size. That a launch fills the bound is likely, but not proved."""
    sized = {each.mangled_name for each in subject.fact(LaunchVerdicts).launches if each.block}
    for kernel in (each for each in subject.kernels if each.register_requests):
        if kernel.mangled_name in sized:
            continue
        block, place = block_at_bound(kernel), name_location(kernel, subject.text_of(kernel.path))
        if is_handover_unchecked(block, kernel):
            message = f"setmaxnreg was not checked: `{kernel.label}` is too long to tell who asks."
            yield not_checked.CHECK.finding(place, message, kernel)
        for refusal in handover_refusals(block, kernel):
            verb = "may hang" if refusal.uncertainty else "hangs"
            message = f"`{kernel.label}` {verb} at its launch bound: {refusal.reason}. {refusal.fix}"
            finding = CHECK.finding(place, message, kernel, details=refusal.details)
            yield replace(finding, severity=Severity.WARNING)


CHECK = Check(
    Code.LAUNCH_WILL_FAIL,
    Severity.ERROR,
    "CUDA will refuse this launch",
    run,
    needs=(LaunchVerdicts,),
    fixes=launch_fixes,
)
