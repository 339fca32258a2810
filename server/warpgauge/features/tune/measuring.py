"""Compiles each proposed edit, to measure its registers and spills."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace

from warpgauge.base.jobs import Job
from warpgauge.engine.analysis import Analysis
from warpgauge.engine.analyzer import Analyzer
from warpgauge.engine.device_code import DeviceCode
from warpgauge.features.bench.benchmark import time_kernel
from warpgauge.features.tune.conflicts import conflict_left
from warpgauge.model import (
    Kernel,
    Launch,
    MeasuredOption,
    Proposal,
    ProposalKind,
    Report,
    Snapshot,
    WarpgaugeError,
)
from warpgauge.occupancy.architectures import SHARED_BYTES_WITHOUT_OPT_IN, WARP_SIZE, architecture
from warpgauge.occupancy.calculator import Footprint
from warpgauge.occupancy.working_size import launches_of, working_size
from warpgauge.source.edits.changes import applied

OUTDATED = "the file has changed since this action was offered; ask for the actions again"


def measured_options(
    analyzer: Analyzer,
    analysis: Analysis,
    proposals: Sequence[Proposal],
    job: Job,
    jobs: int | None = None,
    timed: bool = False,
    advance: Callable[[], None] = lambda: None,
) -> list[MeasuredOption]:
    """Compiles each proposal; all must be for one architecture. With `timed`, each is also run on the GPU."""
    launches, analysis = analysis.report.launches, analysis.about(proposals[0].instances[0])
    own = analysis.code_for(proposals[0].instances[0].arch)
    job = job.under(analysis.settings)

    def with_time(option: MeasuredOption, code: DeviceCode) -> MeasuredOption:
        if not timed or not option.instances:
            return option
        kernel = option.instances[0]
        text = code.unit.texts.get(kernel.path) or analysis.text_of(kernel.path)
        block = working_size(kernel, launches).occupancy.block
        return replace(option, timing=time_kernel(code, kernel, text, block, job))

    # Proposals without edits come first, so that a missing GPU or argument is reported before any compile.
    known = {
        each: with_time(MeasuredOption(each, each.instances), own) for each in proposals if not each.edits
    }
    edited = [each for each in proposals if each.edits]
    versions = [
        {**analysis.snapshot.texts, each.path: applied(analysis.text_of(each.path), each.edits)}
        for each in edited
    ]
    compiled = []
    for code in analyzer.recompiled(analysis.snapshot, own, versions, job, jobs):
        compiled.append(code)
        advance()
    for proposal, code in zip(edited, compiled, strict=True):
        option = _measured(proposal, code, own, launches)
        if proposal.conflicts and not option.objection:
            option = replace(option, objection=conflict_left(option, code, own, analyzer.cache, job))
        known[proposal] = with_time(option, code)
    return [known[proposal] for proposal in proposals]


def _measured(
    proposal: Proposal, code: DeviceCode, own: DeviceCode, launches: Sequence[Launch]
) -> MeasuredOption:
    old_errors = {error.text for error in own.compiled.errors}
    new_errors = [error.text for error in code.compiled.errors if error.text not in old_errors]
    after = {(kernel.path, kernel.signature): kernel for kernel in code.kernels}
    keys = [(kernel.path, kernel.signature) for kernel in proposal.instances]
    if new_errors or not all(key in after for key in keys):
        return MeasuredOption(
            proposal, objection=f"it does not compile: {next(iter(new_errors), 'the kernel is gone')}"
        )
    instances = tuple(after[key] for key in keys)
    if code.link and own.link and own.link.cubin and not code.link.cubin:
        needed = code.link.callee_registers
        cause = f"a callee that is compiled apart needs {needed} registers" if needed else instances[0].caveat
        return MeasuredOption(proposal, objection=f"it does not link: {cause}")
    objection = (
        _broken_launch(instances, launches)
        or _outgrown_launch(proposal, instances, launches)
        or _ignored_bound(instances, proposal.instances)
    )
    if (
        not objection
        and proposal.kind != ProposalKind.FIX
        and _figures(instances) == _figures(proposal.instances)
    ):
        objection = "it changes nothing"
    return MeasuredOption(proposal, instances, objection)


def _figures(instances: Iterable[Kernel]) -> list[tuple[int, int | None]]:
    return [(kernel.registers, kernel.spill_store_bytes) for kernel in instances]


def _ignored_bound(instances: Iterable[Kernel], before: Iterable[Kernel]) -> str | None:
    """A number of blocks that suits one instance may be more than an SM holds of another's larger blocks."""
    for kernel, old in zip(instances, before, strict=True):
        bounds, arch = kernel.bounds, architecture(kernel.arch)
        warps = -(-(bounds.max_threads or 0) // WARP_SIZE) * (bounds.min_blocks or 0)
        if warps > arch.warps_per_sm and bounds != old.bounds:
            return (
                f"ptxas would ignore it for {kernel.name}: an SM holds fewer blocks of {bounds.max_threads}"
            )
    return None


def _broken_launch(instances: Iterable[Kernel], launches: Sequence[Launch]) -> str | None:
    for kernel in instances:
        for launch in launches_of(kernel, launches):
            if launch.block and not launch.failure and launch.block > Footprint.of(kernel).max_block:
                return f"the launch of {launch.block} threads on line {launch.location.line} would fail"
    return None


def _outgrown_launch(
    proposal: Proposal, instances: Sequence[Kernel], launches: Sequence[Launch]
) -> str | None:
    """Larger static arrays leave less for a launch's dynamic shared memory."""
    for before, after in zip(proposal.instances, instances, strict=True):
        for launch in (each for each in launches_of(after, launches) if not each.failure):
            old, new = (
                each.static_shared_bytes + (launch.dynamic_shared_bytes or 0) for each in (before, after)
            )
            footprint = Footprint.of(after, launch.dynamic_shared_bytes or 0)
            fits = not launch.block or footprint.at(launch.block).blocks_per_sm
            if old < new and (old <= SHARED_BYTES_WITHOUT_OPT_IN < new or not fits):
                return f"the launch on line {launch.location.line} would have too much shared memory"
    return None


def measured_for_report(
    analyzer: Analyzer, snapshot: Snapshot, report: Report | None, proposals: Sequence[Proposal], job: Job
) -> list[MeasuredOption]:
    """Measures proposals for an editor.

    The launches come from `report`, the unedited compile from the cache.
    """
    found: list[MeasuredOption] = []
    for arch in dict.fromkeys(each.instances[0].arch for each in proposals):
        analysis = next(
            each
            for each in analyzer.analyses(snapshot, job)
            if each.report.failed or any(compilation.arch == arch for compilation in each.report.compilations)
        )
        if analysis.report.failed or not report:
            raise WarpgaugeError(OUTDATED)
        own = [each for each in proposals if each.instances[0].arch == arch]
        found += measured_options(analyzer, replace(analysis, report=report), own, job)
    return found
