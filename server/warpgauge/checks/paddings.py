"""The fix of a bank conflict: longer rows for the shared array."""

from __future__ import annotations

from collections.abc import Iterator

from warpgauge.checks.access_words import groups_that_matter
from warpgauge.checks.check import TextOf
from warpgauge.checks.places import with_siblings
from warpgauge.model import Finding, Kernel, MemorySpace, Proposal, ProposalKind, Report
from warpgauge.model.accesses import BANK_BYTES
from warpgauge.source.edits.padding import padding


def padding_fixes(finding: Finding, kernel: Kernel, report: Report, text_of: TextOf) -> Iterator[Proposal]:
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
