"""regression: a kernel that is worse than it was."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace

from warpgauge.checks.places import name_location
from warpgauge.checks.policy import shown
from warpgauge.model import Code, Finding, Kernel, Location, Severity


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


def _one_in_a_place(
    findings: Iterable[Finding], severities: Mapping[str, str], text_of: Callable[[str], str]
) -> list[Finding]:
    """The kernels of a binary without lines all stand at its start, and are each kept."""
    groups: dict[object, list[Finding]] = {}
    for finding in findings:
        groups.setdefault(_subject(finding), []).append(finding)
    return [each for group in groups.values() for each in shown(group, severities, text_of)]


def _subject(finding: Finding) -> object:
    has_no_line = finding.location == Location(finding.location.path, 1)
    return finding.location, finding.kernel if has_no_line else None


def in_place_of_spills(
    findings: Sequence[Finding],
    regressions: Iterable[Finding],
    severities: Mapping[str, str],
    text_of: Callable[[str], str],
) -> tuple[Finding, ...]:
    """Each takes over the cause and the lines of the register-spill in its place, unless it is silenced."""
    spills = {_subject(each): each for each in reversed(findings) if each.code == Code.REGISTER_SPILL}
    kept = [
        replace(each, message=f"{each.message}\n{spill.message}", related=spill.related)
        if (spill := spills.get(_subject(each)))
        else each
        for each in _one_in_a_place(regressions, severities, text_of)
    ]
    places = set(map(_subject, kept))
    return (*(f for f in findings if f.code != Code.REGISTER_SPILL or _subject(f) not in places), *kept)
