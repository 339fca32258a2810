"""Measures each proposed edit on the edited text, and says why one should not be applied."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace

from warpgauge.base.jobs import Job
from warpgauge.base.parallel import in_parallel
from warpgauge.checks.caps import shares_registers
from warpgauge.engine.analysis import Analysis
from warpgauge.engine.analyzer import Analyzer
from warpgauge.features.bench.benchmark import time_kernel
from warpgauge.features.edited import Edited
from warpgauge.features.tune.conflicts import conflict_left
from warpgauge.model import (
    Code,
    Finding,
    Kernel,
    Location,
    MeasuredOption,
    Proposal,
    ProposalKind,
    Snapshot,
    Stage,
    WarpgaugeError,
)
from warpgauge.occupancy.working_size import working_size
from warpgauge.source.signatures import may_hold_kernels
from warpgauge.source.units import is_header

OUTDATED = "the file has changed since this action was offered; ask for the actions again"
_BOUNDS = ProposalKind.CAP, ProposalKind.RELEASE


def measured_options(
    analyzer: Analyzer,
    analysis: Analysis,
    proposals: Sequence[Proposal],
    job: Job,
    jobs: int | None = None,
    timed: bool = False,
    advance: Callable[[], None] = lambda: None,
) -> list[MeasuredOption]:
    """`analysis` is of the whole file. With `timed`, each proposal is also run on the GPU."""
    job = job.under(analysis.settings)
    # Previews cost a second compile of each edited text, which only a proposal about one of them needs.
    snapshot = replace(analysis.snapshot, lists_previews=_are_for_a_preview(proposals, analysis))
    analysis = replace(analysis, snapshot=snapshot)
    if any(_stage_for(each) > analysis.report.stage for each in proposals):
        analysis = analyzer.analyze(analysis.snapshot, job)
    whole = analysis
    if whole.report.stage < Stage.COMPLETE and any(each.kind == ProposalKind.CAP for each in proposals):
        whole = analyzer.analyze(analysis.snapshot, job)  # another architecture's code may have setmaxnreg

    def with_time(option: MeasuredOption, after: Analysis) -> MeasuredOption:
        if not timed or not option.instances:
            return option
        kernel = option.instances[0]
        block = working_size(kernel, option.launches).occupancy.block
        text = after.about(kernel).text_of(kernel.path)
        return replace(option, timing=time_kernel(after.code_with(kernel), kernel, text, block, job))

    def work(proposal: Proposal, part: Job) -> tuple[MeasuredOption, Analysis]:
        edited = Edited.of(analyzer, analysis, {proposal.path: proposal.edits}, _stage_for(proposal), part)
        option = _measured(proposal, edited)
        if proposal.kind in _BOUNDS and shares_registers(proposal.instances[0], whole.report):
            option = replace(option, objection="another architecture's code has setmaxnreg, and may hang")
        if proposal.conflicts and not option.objection:
            code, own = edited.after.code_with(option.instances[0]), analysis.code_with(proposal.instances[0])
            option = replace(option, objection=conflict_left(option, code, own, analyzer.cache, part))
        return option, edited.after

    # Proposals without edits come first, so that a missing GPU or argument is reported before any compile.
    known = {
        each: with_time(MeasuredOption(each, each.instances, launches=analysis.report.launches), analysis)
        for each in proposals
        if not each.edits
    }
    with_edits, measured = [each for each in proposals if each.edits], []
    for result in in_parallel(with_edits, work, job, jobs):
        if isinstance(result, WarpgaugeError):
            raise result
        measured.append(result)
        advance()
    known.update((option.proposal, with_time(option, after)) for option, after in measured)
    return [known[proposal] for proposal in proposals]


def _are_for_a_preview(proposals: Sequence[Proposal], analysis: Analysis) -> bool:
    templates = {(t.path, t.line) for artifact in analysis.artifacts for t in artifact.not_instantiated}
    return any((each.instances[0].path, each.instances[0].line) in templates for each in proposals)


def _stage_for(proposal: Proposal) -> Stage:
    """Lower caps are many, and break no launch on another architecture, so only one is compiled for."""
    return Stage.LAUNCHES if proposal.kind in (ProposalKind.CURRENT, ProposalKind.CAP) else Stage.COMPLETE


def _measured(proposal: Proposal, edited: Edited) -> MeasuredOption:
    if objection := edited.broken_build:
        return MeasuredOption(proposal, objection=objection)
    instances = tuple(filter(None, map(edited.counterpart, proposal.instances)))
    if len(instances) < len(proposal.instances):
        return MeasuredOption(proposal, objection="the kernel would have no figures")
    objection = edited.broken_launch or _ignored_bound(edited)
    if proposal.kind != ProposalKind.FIX and _figures(instances) == _figures(proposal.instances):
        objection = objection or "it changes nothing"
    if proposal.kind == ProposalKind.FIX and proposal.finding and not proposal.conflicts:
        objection = objection or _finding_left(proposal.finding, edited)
    if proposal.finding and proposal.finding.code in (Code.SHARED_RACE, Code.INDEX_OVERFLOW):
        objection = _hazard_left(proposal.finding.code, edited) or objection
        objection = objection or _newly_unchecked(proposal.instances, instances)
    return MeasuredOption(proposal, instances, objection, launches=edited.after.report.launches)


def _figures(instances: Iterable[Kernel]) -> list[tuple[int, int | None]]:
    return [(kernel.registers, kernel.spill_store_bytes) for kernel in instances]


def _ignored_bound(edited: Edited) -> str | None:
    """A minimum of blocks may suit one instance, but be too many for an instance with larger blocks."""
    names = {kernel.mangled_name: kernel.name for kernel in edited.after.report.kernels}
    finding = next(edited.new_findings(Code.BOUNDS_IGNORED), None)
    return f"ptxas would ignore it for {names[finding.kernel or '']} on {finding.arch}" if finding else None


def _hazard_left(code: Code, edited: Edited) -> str | None:
    """What is left of several races that were one finding may stand on another line."""
    if finding := next(edited.new_findings(Code.DIVERGENT_SYNC), None):
        return f"some threads would never come to the barrier {edited.where(finding.location)}"
    finding = next(edited.new_findings(code), None)
    return f"the finding {code} would remain {edited.where(finding.location)}" if finding else None


def _newly_unchecked(before: Sequence[Kernel], after: Sequence[Kernel]) -> str | None:
    """A new barrier that data may keep some threads from would look like a fix."""
    for old, new in zip(before, after, strict=True):
        for gap in new.hazards_not_checked or ():
            if gap not in (old.hazards_not_checked or ()):
                return f"this could not be checked: {gap}"
    return None


def _finding_left(finding: Finding, edited: Edited) -> str | None:
    """A launch that now fails for another cause counts as fixed."""
    line = Location(finding.location.path, finding.location.line)

    def problems(analysis: Analysis, place_of: Callable[[Location], Location]) -> list[object]:
        causes = {each.location: each.cause for each in analysis.report.launches if each.cause}
        shown = (each for each in analysis.report.diagnostics if each.code == finding.code)
        return [causes.get(each.location) for each in shown if place_of(each.location) == line]

    before = problems(edited.before, lambda place: Location(place.path, place.line))
    is_left = before and before == problems(edited.after, edited.place_before)
    return f"the finding {finding.code} would remain" if is_left else None


def measured_for_report(
    analyzer: Analyzer, snapshot: Snapshot, compiled_file: str, proposals: Sequence[Proposal], job: Job
) -> list[MeasuredOption]:
    """Measures proposals for an editor. The unedited compile comes from the cache."""
    # Only an editor analyses a header that launches kernels and defines none.
    text = snapshot.texts.get(snapshot.path)
    if is_header(snapshot.path) and text and not may_hold_kernels(text):
        snapshot = replace(snapshot, path=compiled_file)
    snapshot = replace(snapshot, lists_previews=True)
    analysis = analyzer.analyze(snapshot, job, max(map(_stage_for, proposals)))
    if analysis.report.failed:
        raise WarpgaugeError(OUTDATED)
    return measured_options(analyzer, analysis, proposals, job)
