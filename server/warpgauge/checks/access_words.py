"""What the findings about sectors and about banks have in common."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

from warpgauge.checks.check import Check, Subject, TextOf
from warpgauge.checks.places import code_location
from warpgauge.checks.policy import is_silenced
from warpgauge.model import Access, AccessPattern, Code, Finding, MemorySpace, Related, Report, WarpSample
from warpgauge.model.accesses import neighbouring, ratio_text


def groups_that_matter(report: Report, arch: str | None, space: MemorySpace) -> list[list[Access]]:
    """Each begins with the access that wastes most, or the first of those that waste the same."""
    chosen = (each for each in report.accesses if each.matters and (each.arch, each.space) == (arch, space))
    return [sorted(group, key=lambda each: -round(each.waste_share, 2)) for group in neighbouring(chosen)]


def with_silenced_groups(report: Report, arch: str, text_of: TextOf) -> Report:
    """An `ignore` comment on a finding's line also takes away the hints of its accesses."""
    silenced = {
        each
        for space, code in (
            (MemorySpace.GLOBAL, Code.UNCOALESCED_ACCESS),
            (MemorySpace.SHARED, Code.BANK_CONFLICT),
        )
        for group in groups_that_matter(report, arch, space)
        if is_silenced(code, group[0].location.line, text_of(group[0].location.path))
        for each in group
    }
    accesses = (
        replace(each, matters=False) if each.matters and each in silenced else each
        for each in report.accesses
    )
    return replace(report, accesses=tuple(accesses))


def access_findings(
    check: Check,
    subject: Subject,
    space: MemorySpace,
    words: Callable[[Sequence[Access], WarpSample], Sequence[str]],
) -> Iterator[Finding]:
    """`words` gives the message, then its details."""
    kernels = {each.mangled_name: each for each in subject.kernels}
    groups = groups_that_matter(subject.report, subject.compilation.arch, space)
    # Of a template's instances only the first finding is shown, and the hint shows the worst.
    for group in sorted(groups, key=lambda group: -(group[0].ratio or 0)):
        worst, *others = group
        if worst.sample:
            text = subject.text_of(worst.location.path)
            related = (
                Related(code_location(each.location, text), f"this {each.operation} costs {times(each)}")
                for each in others
            )
            message, *details = words(group, worst.sample)
            details.append(f"Assumed: {'; '.join(worst.assumes)}.")
            place = code_location(worst.location, text)
            yield check.finding(place, message, kernels[worst.mangled_name], related, details)


def times(access: Access) -> str:
    return f"{ratio_text(access.ratio or 0)}×"


def waste(group: Sequence[Access], unit: str) -> str:
    together = "" if len(group) == 1 else f"With {len(group) - 1} more beside it, "
    share = sum(each.waste_share for each in group)
    kernel = group[0].kernel_label
    return f"{together}{'it' if together else 'It'} wastes {share:.0%} of the {unit} of `{kernel}`."


def pattern(sample: WarpSample) -> str:
    if sample.pattern == AccessPattern.SAME:
        return "all lanes have one address"
    if sample.pattern == AccessPattern.IRREGULAR or sample.stride is None:
        return "the lanes of a warp are scattered"
    if sample.pattern == AccessPattern.ROWS and abs(sample.stride) <= sample.width:
        return f"a warp is split into runs of {sample.run} lanes, {abs(sample.row_stride or 0):,} bytes apart"
    return f"neighbouring lanes are {abs(sample.stride):,} bytes apart"
