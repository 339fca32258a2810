"""empty-kernel: a kernel whose body is compiled out for this target, or only traps."""

from __future__ import annotations

from collections.abc import Iterator

from warpgauge.checks.check import Check, Phase, Subject
from warpgauge.checks.places import name_location
from warpgauge.model import Body, Code, Finding, Severity
from warpgauge.occupancy.architectures import base_arch
from warpgauge.occupancy.compatibility import can_run, flag_that_adds


def run(subject: Subject) -> Iterator[Finding]:
    working = {(each.path, each.line) for each in subject.kernels if each.line and each.body == Body.WORKS}
    for kernel in subject.kernels:
        if not kernel.emptiness:
            continue
        target, code = kernel.emptiness.has_body_on, kernel.code or subject.compilation.code
        if not target and (kernel.path, kernel.line) in working:
            continue  # an instance that its library leaves out on purpose
        where = kernel.arch + (f", which runs {code}" if code not in ("", kernel.arch) else "")
        what = "only traps" if kernel.body == Body.TRAPS else "has no body"
        if not target:
            advice = "Check the conditions around its code."
        elif can_run(base_arch(kernel.arch), target):
            advice = f"It has one on {target}: build with {flag_that_adds(target)}."
        else:
            advice = f"It has one on {target}: add code for {kernel.arch}, or do not launch it there."
        advice = advice.replace("has one", "has a body") if kernel.body == Body.TRAPS else advice
        place = name_location(kernel, subject.text_of(kernel.path))
        yield CHECK.finding(place, f"`{kernel.label}` {what} on {where}. {advice}", kernel)


CHECK = Check(
    Code.EMPTY_KERNEL,
    Severity.WARNING,
    "A kernel's body is compiled out for this target, or only traps",
    run,
    phase=Phase.REPORTED,
)
