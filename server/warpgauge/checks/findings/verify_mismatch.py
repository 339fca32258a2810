"""verify-mismatch: the GPU disagreed with a prediction."""

from __future__ import annotations

from collections.abc import Iterator

from warpgauge.checks.check import Check, Phase, Subject
from warpgauge.checks.places import name_location
from warpgauge.model import Code, Finding, MeasuredLaunch, Severity, Verdict, Verification


def disagreements(verification: Verification) -> list[str]:
    found = [
        f"{name.replace('_', ' ')} is {reported}, not {predicted}"
        for name, predicted, reported in verification.attributes
        if predicted != reported
    ]
    return found + [
        _about_launch(each) for each in verification.launches if each.predicted_blocks != each.measured_blocks
    ]


def _about_launch(launch: MeasuredLaunch) -> str:
    size = f"a block of {launch.block} threads"
    if launch.dynamic_shared_bytes:
        size += f" with {launch.dynamic_shared_bytes:,} bytes of dynamic shared memory"
    if not launch.measured_blocks:
        return f"{size} was refused, though {launch.predicted_blocks} should fit on an SM"
    if not launch.predicted_blocks:
        return f"{size} launched, though it should be refused"
    return f"{size} reached {launch.measured_blocks} per SM, not {launch.predicted_blocks}"


def run(subject: Subject) -> Iterator[Finding]:
    for kernel in subject.kernels:
        if (seen := kernel.verification) and seen.status == Verdict.MISMATCH:
            message = (
                f"{seen.gpu} disagrees with the figures of `{kernel.label}`. "
                "Trust the GPU: warpgauge verify shows its numbers."
            )
            place = name_location(kernel, subject.text_of(kernel.path))
            yield CHECK.finding(place, message, kernel, details=[f"On the GPU, {seen.reason}."])


CHECK = Check(
    Code.VERIFY_MISMATCH,
    Severity.WARNING,
    "The GPU disagreed with the prediction",
    run,
    phase=Phase.REPORTED,
)
