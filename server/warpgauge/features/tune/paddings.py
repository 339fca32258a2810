"""Searches for the padding with which all of a kernel's shared accesses take the fewest wavefronts.

An array's cost does not depend on another's rows, so each array is settled in turn. Every amount is compiled,
since the compiler joins or splits accesses by the length of a row.
"""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace

from warpgauge.base.jobs import Job
from warpgauge.engine.analysis import Analysis
from warpgauge.engine.analyzer import Analyzer
from warpgauge.features.edited import Edited
from warpgauge.features.tune.conflicts import costly, misaligned, shared_accesses
from warpgauge.features.tune.measuring import OUTDATED, measured_options
from warpgauge.model import Access, MeasuredOption, Proposal, Snapshot, Stage, WarpgaugeError
from warpgauge.model.accesses import BANK_BYTES, REAL_SHARE
from warpgauge.source.edits.padding import Padding, padding

# In words. The banks that a column meets go by the powers of two in a row's length; 3 serves one padded by 1.
_AMOUNTS = (1, 2, 3, 4, 8, 16)
_LEAST_GAIN = 0.01  # for which more padding is worth its memory


@dataclass(frozen=True)
class _Candidate:
    paddings: Mapping[str, Padding]  # by array
    accesses: list[Access]

    @property
    def wavefronts(self) -> int:
        return sum(each.actual for each in self.accesses)


class _Refused(Exception):
    def __init__(self, reason: str, is_too_large: bool = False) -> None:
        self.reason, self.is_too_large = reason, is_too_large


def best_padding(analyzer: Analyzer, snapshot: Snapshot, offered: Proposal, job: Job) -> MeasuredOption:
    analysis = analyzer.analyze(replace(snapshot, lists_previews=True), job)
    if analysis.report.failed:
        raise WarpgaugeError(OUTDATED)
    job, kernel = job.under(analysis.settings), offered.instances[0]
    accesses = shared_accesses(offered.conflicts[0], kernel, analysis.code_with(kernel), analyzer.cache, job)
    unpadded = _Candidate({}, accesses)
    best, refusals = _searched(analyzer, analysis, offered, unpadded, job)
    saved = 1 - best.wavefronts / max(unpadded.wavefronts, 1)
    if saved < REAL_SHARE:
        return MeasuredOption(offered, objection=next(iter(refusals), "no padding would save wavefronts"))
    amounts = " and ".join(f"{name} by {each.elements}" for name, each in best.paddings.items())
    edits = tuple(each.edit for each in best.paddings.values())
    chosen = replace(offered, title=f"Pad the rows of {amounts}", edits=edits, arrays=())
    if costly(best.accesses):
        title = f"{chosen.title}, for {saved:.0%} fewer wavefronts"
        chosen = replace(chosen, title=title, conflicts=(), finding=None)
    [option] = measured_options(analyzer, analysis, [chosen], job)  # on the other architectures too
    return replace(option, chosen_for=offered)


def _searched(
    analyzer: Analyzer, analysis: Analysis, offered: Proposal, best: _Candidate, job: Job
) -> tuple[_Candidate, list[str]]:
    """With the reasons against the amounts that were refused."""
    ideal, text, refusals = sum(each.ideal for each in best.accesses), analysis.text_of(offered.path), []
    for name, line in offered.arrays:
        settled = best.paddings
        for amount in _AMOUNTS:
            if best.wavefronts <= ideal or not (added := padding(text, name, line, BANK_BYTES, amount)):
                break
            try:
                tried = _tried(analyzer, analysis, offered, {**settled, name: added}, job)
            except _Refused as refusal:
                refusals.append(refusal.reason)
                if refusal.is_too_large:
                    break
                continue
            if tried.wavefronts < best.wavefronts * (1 - _LEAST_GAIN):
                best = tried
    return best, refusals


def _tried(
    analyzer: Analyzer, analysis: Analysis, offered: Proposal, paddings: Mapping[str, Padding], job: Job
) -> _Candidate:
    edits = {offered.path: [each.edit for each in paddings.values()]}
    edited = Edited.of(analyzer, analysis, edits, Stage.ACCESSES, job)
    if reason := edited.broken_build or edited.broken_launch:
        raise _Refused(reason, is_too_large=True)
    if not (kernel := edited.counterpart(offered.instances[0])):
        raise _Refused("the kernel would have no figures", is_too_large=True)
    # Other instances get the same edit, and other kernels may use an array that is declared outside them.
    users = {each.mangled_name for each in offered.instances}
    if any(each.is_shared_by_kernels for each in paddings.values()):
        users = {each.mangled_name for each in analysis.report.kernels}
    after = (each for each in edited.after.report.accesses if each.mangled_name in users)
    alignment = math.gcd(*(each.alignment for each in paddings.values()))
    if reason := misaligned(analysis.report.accesses, after, alignment):
        raise _Refused(reason)
    code = edited.after.code_with(kernel)
    return _Candidate(paddings, shared_accesses(offered.conflicts[0], kernel, code, analyzer.cache, job))
