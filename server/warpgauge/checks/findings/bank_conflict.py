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
from warpgauge.model.accesses import BANK_BYTES, ratio_text


def run(subject: Subject) -> Iterator[Finding]:
    return access_findings(CHECK, subject, MemorySpace.SHARED, _words)


def _words(group: Sequence[Access], sample: WarpSample) -> list[str]:
    access, active = group[0], [each for each in sample.addresses if each is not None]
    ways, array = -(-sample.actual // sample.ideal), f"`{access.array}`" if access.array else "shared memory"
    if access.operation == AccessOperation.ATOMIC and len(set(active)) < len(active):
        cause = "lanes with one address take turns"
        message = f"Up to {ways} lanes take turns at one address of {array}. Combine their values first."
    else:
        cause = f"{pattern(sample)}, so up to {ways} meet in one bank"
        rows = f"Pad {'its' if access.array else 'the'} rows, or swizzle the index."
        near = "Give neighbouring lanes neighbouring elements, or skip a word after every 32."
        fix = rows if max(abs(sample.stride or 0), abs(sample.row_stride or 0)) >= 16 * BANK_BYTES else near
        message = f"{ratio_text(access.ratio or ways)}-way bank conflict on {array}. {fix}"
    cost = f"This {access.operation} takes {times(access)} the wavefronts that it needs: {cause}."
    return [message, cost, waste(group, "shared-memory wavefronts")]


CHECK = Check(
    Code.BANK_CONFLICT,
    Severity.INFORMATION,
    "A shared access wastes much of a kernel's wavefronts",
    run,
    fixes=padding_fixes,
    phase=Phase.PREDICTED,
)
