"""bank-conflict: a shared access whose lanes meet in a bank so often that it wastes much of the traffic."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from warpgauge.checks.access_words import access_findings, groups_that_matter, pattern, times, waste
from warpgauge.checks.check import Check, Phase, Subject, TextOf
from warpgauge.checks.places import with_siblings
from warpgauge.model import (
    Access,
    AccessOperation,
    Code,
    Finding,
    Kernel,
    MemorySpace,
    Proposal,
    ProposalKind,
    Report,
    Severity,
    WarpSample,
)
from warpgauge.model.accesses import BANK_BYTES
from warpgauge.source.edits.padding import padding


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


def _pad(finding: Finding, kernel: Kernel, report: Report, text_of: TextOf) -> Iterator[Proposal]:
    """Whether the conflict is then gone is for a compile to tell."""
    path, line = finding.location.path, finding.location.line
    for group in groups_that_matter(report, kernel.arch, MemorySpace.SHARED):
        worst = group[0]
        if (worst.mangled_name, worst.location.path, worst.location.line) != (
            kernel.mangled_name,
            path,
            line,
        ):
            continue
        if worst.array and worst.sample:
            found = padding(text_of(path), worst.array, line, max(worst.sample.width, BANK_BYTES))
            conflicts = tuple(each for each in group if each.array == worst.array)
            for edit, elements in [found] if found else []:
                title = f"Pad the rows of {worst.array} by {elements}"
                instances = with_siblings(kernel, report.kernels)
                yield Proposal(ProposalKind.FIX, title, path, (edit,), instances, conflicts=conflicts)


CHECK = Check(
    Code.BANK_CONFLICT,
    Severity.INFORMATION,
    "A shared access wastes much of a kernel's wavefronts",
    run,
    fixes=_pad,
    phase=Phase.PREDICTED,
)
