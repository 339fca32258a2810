"""launch-will-fail: a launch that CUDA refuses."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace

from warpgauge.checks.caps import launch_bounds, slot_of
from warpgauge.checks.check import Check, Subject, TextOf
from warpgauge.checks.launches.verdicts import WRONG_EVERYWHERE, LaunchVerdicts, RefusedLaunch
from warpgauge.checks.places import name_location, with_siblings
from warpgauge.model import (
    Code,
    Compilation,
    Edit,
    Finding,
    Kernel,
    Launch,
    LaunchCause,
    Proposal,
    ProposalKind,
    Related,
    Report,
    Severity,
)
from warpgauge.model.facts import LaunchCall
from warpgauge.occupancy.architectures import WARP_SIZE, architecture
from warpgauge.occupancy.calculator import Footprint
from warpgauge.occupancy.working_size import launches_of
from warpgauge.source.edits.launches import launched_name, statement_before
from warpgauge.source.launches import LaunchSite, site_at
from warpgauge.source.text import code_only

_TOO_MANY_THREADS = (LaunchCause.THREADS, LaunchCause.LAUNCH_BOUNDS, LaunchCause.REGISTERS)
_ERRORS = {
    LaunchCause.REGISTERS: "cudaErrorLaunchOutOfResources",
    LaunchCause.CLUSTER_SIZE: "cudaErrorInvalidClusterSize",
    LaunchCause.CLUSTER_GRID: "cudaErrorInvalidClusterSize",
    LaunchCause.COOPERATIVE_GRID: "cudaErrorCooperativeLaunchTooLarge",
}


def run(subject: Subject) -> Iterator[Finding]:
    for refused in subject.fact(LaunchVerdicts).refused:
        kernel, compilation = refused.kernel, subject.compilation
        related = (
            [Related(name_location(kernel, subject.text_of(kernel.path)), "the kernel")] if kernel else []
        )
        finding = CHECK.finding(refused.place, " ".join(_sentences(refused, compilation)), kernel, related)
        severity = Severity.WARNING if refused.uncertainty else CHECK.severity
        yield replace(finding, severity=severity, arch=compilation.arch)


def _sentences(refused: RefusedLaunch, compilation: Compilation) -> Iterator[str]:
    call, kernel, refusal = refused.call, refused.kernel, refused.refusal
    where = "" if refusal.cause in WRONG_EVERYWHERE else f" on {compilation.arch}"
    verb = "may not" if refused.uncertainty else "cannot"
    yield f"{kernel.name if kernel else 'This kernel'} {verb} launch{where}: {refusal.reason}"
    if call.caller:
        yield f"These are the values of its call from {call.caller}."
    if kernel and refusal.cause == LaunchCause.THREADS and kernel.max_block < (refusal.limit or 0):
        yield f"On {kernel.arch} this kernel takes at most {kernel.max_block}."
    if kernel and refusal.cause == LaunchCause.REGISTERS and compilation.debug:
        yield _about_debug(call, refused.without_debug)
    yield f"CUDA returns {_error_name(refusal.cause, call, compilation)}."
    if refused.uncertainty:
        yield f"This is not certain, as {refused.uncertainty}."


def _about_debug(call: LaunchCall, release: Kernel | None) -> str:
    x, y, z = (each or 1 for each in call.block)
    if release and Footprint.of(release).registers_fit(x * y * z):
        return f"Only the debug build (-G) fails: without it, {release.registers} registers fit."
    return "This is a debug build (-G)" + (", but it fails without that too." if release else ".")


def _error_name(cause: LaunchCause, call: LaunchCall, compilation: Compilation) -> str:
    """The error that CUDA returns, as measured with CUDA 12.9 and 13.0: see tests/gpu/launches.cu."""
    is_old_runtime = int(compilation.compiler.partition(".")[0]) < 13
    if call.on_device or (is_old_runtime and cause in WRONG_EVERYWHERE):
        return "cudaErrorInvalidConfiguration"
    if call.cooperative and cause == LaunchCause.REGISTERS:
        return _ERRORS[LaunchCause.COOPERATIVE_GRID]
    return _ERRORS.get(cause, "cudaErrorInvalidValue")


def _fixes(finding: Finding, kernel: Kernel, report: Report, text_of: TextOf) -> Iterator[Proposal]:
    path, text = finding.location.path, text_of(finding.location.path)
    here = [each for each in report.launches if each.location == finding.location]
    launch = next((each for each in launches_of(kernel, here) if each.cause), None)
    site, instances = site_at(text, finding.location), with_siblings(kernel, report.kernels)
    if launch and launch.cause in _TOO_MANY_THREADS:
        if site and site.block and (block := _block_that_fits(launch, here, report.kernels)):
            title = f"Launch with a block of {block}; see that the grid still covers the work"
            edit = Edit(site.block.start, site.block.end, block)
            yield Proposal(ProposalKind.FIX, title, path, (edit,), instances, is_sure=True)
        yield from _bounds_that_fit(instances, report, text_of)
    elif launch and launch.cause == LaunchCause.SHARED_OPT_IN and site and site.shared_bytes:
        yield from _opt_in(site, here, instances, report, text)


def _block_that_fits(launch: Launch, here: Sequence[Launch], kernels: Sequence[Kernel]) -> str | None:
    """A block, as source text, that fits every instance and architecture launched here.

    A 2D block keeps x.
    """
    most = min(kernel.max_block for kernel in kernels if launches_of(kernel, here))
    x, y, z = launch.block_dim
    if not most or not x or not y or z != 1 or len({each.block_dim for each in here}) > 1:
        return None
    if y == 1:
        return str(most // WARP_SIZE * WARP_SIZE or most)
    return f"dim3({x}, {most // x})" if x <= most else None


def _bounds_that_fit(instances: Sequence[Kernel], report: Report, text_of: TextOf) -> Iterator[Proposal]:
    """Proposes __launch_bounds__ for the kernel's largest launch, since the bound refuses larger blocks."""
    kernel = instances[0]
    sizes = [
        each.block for instance in instances for each in launches_of(instance, report.launches) if each.block
    ]
    slot = slot_of(kernel, report, text_of)
    if slot and sizes and max(sizes) <= architecture(kernel.arch).threads_per_block:
        attribute = launch_bounds(slot, kernel, max(sizes), None)
        title = f"Give {kernel.name.partition('<')[0]} {attribute}"
        yield Proposal(
            ProposalKind.FIX, title, kernel.path, slot.edits(attribute), tuple(instances), attribute
        )


def _opt_in(
    site: LaunchSite, here: Sequence[Launch], instances: tuple[Kernel, ...], report: Report, text: str
) -> Iterator[Proposal]:
    kernel, name = instances[0], launched_name(text, site)
    if "<" in kernel.name and "<" not in name:  # a launch can deduce template arguments; the call cannot
        if len({each.kernel for each in here}) > 1:
            return
        name += kernel.name[kernel.name.index("<") :]
    byte_count = " ".join(site.shared_bytes.of(code_only(text)).split()) if site.shared_bytes else ""
    call = f"cudaFuncSetAttribute({name}, cudaFuncAttributeMaxDynamicSharedMemorySize, {byte_count});"
    if edits := statement_before(text, site, call):
        is_overloaded = len({each.signature for each in report.kernels if each.name == kernel.name}) > 1
        is_sure = name == kernel.name and not is_overloaded
        title = "Opt in to more shared memory before the launch"
        yield Proposal(ProposalKind.FIX, title, here[0].location.path, edits, instances, is_sure=is_sure)


CHECK = Check(
    Code.LAUNCH_WILL_FAIL,
    Severity.ERROR,
    "CUDA will refuse this launch",
    run,
    needs=(LaunchVerdicts,),
    fixes=_fixes,
)
