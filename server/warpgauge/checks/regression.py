"""regression: a kernel that is worse than it was."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace

from warpgauge.checks.places import name_location
from warpgauge.checks.policy import shown
from warpgauge.model import Code, Finding, Kernel, Severity


def regression(kernel: Kernel, message: str, text_of: Callable[[str], str]) -> Finding:
    place = name_location(kernel, text_of(kernel.path))
    return Finding(Code.REGRESSION, Severity.WARNING, place, message, (), kernel.mangled_name, kernel.arch)


def new_spills(kernels: Iterable[Kernel], since: str, text_of: Callable[[str], str]) -> list[Finding]:
    """The worst first, since only the first finding in a place is shown."""
    return [
        regression(
            kernel,
            f"New spill: {kernel.name} had none on {kernel.arch} {since}, with {kernel.before.registers} "
            f"registers; now it spills {kernel.spill_store_bytes} bytes, with {kernel.registers}.",
            text_of,
        )
        for kernel in sorted(kernels, key=lambda kernel: -(kernel.spill_store_bytes or 0))
        if kernel.before and kernel.spill_store_bytes and kernel.before.spill_store_bytes == 0
    ]


def in_place_of_spills(
    findings: Sequence[Finding],
    regressions: Iterable[Finding],
    severities: Mapping[str, str],
    text_of: Callable[[str], str],
) -> tuple[Finding, ...]:
    """Each takes over the cause and the lines of the register-spill in its place, unless it is silenced."""
    spills = {each.location: each for each in reversed(findings) if each.code == Code.REGISTER_SPILL}
    kept = [
        replace(each, message=f"{each.message}\n{spill.message}", related=spill.related)
        if (spill := spills.get(each.location))
        else each
        for each in shown(regressions, severities, text_of)
    ]
    places = {each.location for each in kept}
    return (*(f for f in findings if f.code != Code.REGISTER_SPILL or f.location not in places), *kept)
