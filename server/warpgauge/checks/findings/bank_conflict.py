"""bank-conflict: a shared access whose lanes meet in a bank so often that it wastes much of the traffic."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from warpgauge.checks.access_words import access_findings, pattern, times, waste
from warpgauge.checks.check import Check, Phase, Subject
from warpgauge.checks.paddings import padding_fixes
from warpgauge.model import (
    Access,
    AccessOperation,
    Code,
    Finding,
    MemorySpace,
    Severity,
    WarpSample,
)
from warpgauge.model.accesses import BANK_BYTES


def run(subject: Subject) -> Iterator[Finding]:
    return access_findings(CHECK, subject, MemorySpace.SHARED, _words)


def _words(group: Sequence[Access], sample: WarpSample) -> str:
    access, active = group[0], [each for each in sample.addresses if each is not None]
    if access.operation == AccessOperation.ATOMIC and len(set(active)) < len(active):
        cause, fix = "lanes with one address take turns", "Combine their values within the warp first."
    else:
        cause = f"{pattern(sample)}, so up to {-(-sample.actual // sample.ideal)} meet in one bank"
        rows = f"Pad the rows of {access.array or 'the array'}, or swizzle its index."
        near = "Give neighbouring lanes neighbouring elements, or skip a word after every 32."
        fix = rows if max(abs(sample.stride or 0), abs(sample.row_stride or 0)) >= 16 * BANK_BYTES else near
    cost = f"This {access.operation} takes {times(access)} the wavefronts that it needs"
    return f"{cost}: {cause}. {waste(group, 'shared-memory wavefronts')} {fix}"


CHECK = Check(
    Code.BANK_CONFLICT,
    Severity.INFORMATION,
    "A shared access wastes much of a kernel's wavefronts",
    run,
    fixes=padding_fixes,
    phase=Phase.PREDICTED,
)
