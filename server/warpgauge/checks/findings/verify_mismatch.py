"""verify-mismatch: the GPU disagreed with a prediction."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator

from warpgauge.checks.places import name_location
from warpgauge.model import Code, Finding, Kernel, MeasuredLaunch, Severity, Verification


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


def verify_mismatches(kernels: Iterable[Kernel], text_of: Callable[[str], str]) -> Iterator[Finding]:
    for kernel in kernels:
        if (seen := kernel.verification) and seen.status == "mismatch":
            message = f"{seen.gpu} disagrees with the figures of {kernel.name}: {seen.reason}"
            place = name_location(kernel, text_of(kernel.path))
            yield Finding(
                Code.VERIFY_MISMATCH, Severity.WARNING, place, message, (), kernel.mangled_name, kernel.arch
            )
