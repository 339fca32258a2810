"""The fix of a bank conflict: longer rows for the shared array."""

from __future__ import annotations

from collections.abc import Iterator

from warpgauge.checks.access_words import groups_that_matter
from warpgauge.checks.check import TextOf
from warpgauge.checks.places import with_siblings
from warpgauge.model import Finding, Kernel, MemorySpace, Proposal, ProposalKind, Report
from warpgauge.model.accesses import BANK_BYTES
from warpgauge.source.edits.padding import padding, subscripted_names


def padding_fixes(finding: Finding, kernel: Kernel, report: Report, text_of: TextOf) -> Iterator[Proposal]:
    """It pads each array by one word, and features/tune/paddings.py then searches for the best amounts."""
    path, text = finding.location.path, text_of(finding.location.path)
    place = kernel.mangled_name, path, finding.location.line
    for group in groups_that_matter(report, kernel.arch, MemorySpace.SHARED):
        if (group[0].mangled_name, group[0].location.path, group[0].location.line) != place:
            continue
        lines: dict[str, int] = {}
        for access in group:
            line = access.location.line
            # An access names no array if its line uses several.
            for name in [access.array] if access.array else subscripted_names(text, line):
                lines.setdefault(name, line)
        found = {name: each for name in lines if (each := padding(text, name, lines[name], BANK_BYTES))}
        if found:
            yield Proposal(
                ProposalKind.FIX,
                f"Pad the rows of {' or '.join(found)}",
                path,
                tuple(each.edit for each in found.values()),
                with_siblings(kernel, report.kernels),
                conflicts=tuple(group),
                arrays=tuple((name, lines[name]) for name in found),
            )
