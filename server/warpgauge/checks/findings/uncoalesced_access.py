"""uncoalesced-access: a global access whose lanes lie so far apart that it wastes much of the traffic."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from warpgauge.checks.access_words import access_findings, pattern, times, waste
from warpgauge.checks.check import Check, Phase, Subject
from warpgauge.model import Access, AccessPattern, Code, Finding, MemorySpace, Severity, WarpSample
from warpgauge.model.accesses import SECTOR_BYTES


def run(subject: Subject) -> Iterator[Finding]:
    return access_findings(CHECK, subject, MemorySpace.GLOBAL, _words)


def _words(group: Sequence[Access], sample: WarpSample) -> list[str]:
    access, stride = group[0], abs(sample.stride or 0)
    in_short_rows = sample.pattern == AccessPattern.ROWS and stride <= sample.width
    opening, cause = "This", pattern(sample)
    if access.stride_parameters:
        names = " and ".join(f"`{name}`" for name in access.stride_parameters)
        opening = f"Unless {names} {'are' if access.stride_parameters[1:] else 'is'} "
        opening += f"{'1' if sample.pattern == AccessPattern.STRIDED else 'very small'}, this"
        between = f"runs of {sample.run} lanes" if in_short_rows else "neighbouring lanes"
        cause = f"the distance between {between} grows with {names}"
    if in_short_rows:
        fix = f"Let more neighbouring lanes share a row, so that each run fills {SECTOR_BYTES} bytes."
    elif 0 < stride <= 2 * SECTOR_BYTES and not access.stride_parameters:
        fix = "Give neighbouring lanes neighbouring elements, or each field its own array."
    else:
        fix = "Let threadIdx.x choose the last index, or go through a shared tile."
    cost = f"{opening} {access.operation} takes {times(access)} the sectors that it needs"
    return [f"{cost}. {fix}", f"{cause[0].upper()}{cause[1:]}.", waste(group, "sectors")]


CHECK = Check(
    Code.UNCOALESCED_ACCESS,
    Severity.INFORMATION,
    "A global access wastes much of a kernel's sectors",
    run,
    phase=Phase.PREDICTED,
)
