"""Edits that mend a finding. Nothing here compiles."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence

from warpgauge.checks.caps import TextOf, cap_proposals, launch_bounds, slot_of
from warpgauge.checks.places import signature_of
from warpgauge.features.kernel_choice import with_siblings
from warpgauge.model import Code, Edit, Finding, Kernel, Launch, LaunchCause, Proposal, Report
from warpgauge.occupancy.architectures import WARP_SIZE, arch_number, architecture
from warpgauge.occupancy.working_size import launches_of
from warpgauge.source.edits.launches import launched_name, statement_before
from warpgauge.source.launches import LaunchSite, site_at
from warpgauge.source.text import Lines, code_only

_TOO_MANY_THREADS = (LaunchCause.THREADS, LaunchCause.LAUNCH_BOUNDS, LaunchCause.REGISTERS)
_FIRST_WITH_GRID_CONSTANT = 70


def mends(finding: Finding, report: Report, text_of: TextOf) -> list[Proposal]:
    kernel = next(
        (k for k in report.kernels if (k.mangled_name, k.arch) == (finding.kernel, finding.arch)), None
    )
    if kernel is None:
        return []
    if finding.code == Code.LAUNCH_WILL_FAIL:
        return list(_of_launch(finding, kernel, report, text_of))
    if finding.code == Code.ARGUMENT_COPY:
        return list(_grid_constant(finding, kernel, report, text_of(kernel.path)))
    if finding.code in (Code.REGISTER_SPILL, Code.REGRESSION) and slot_of(kernel, report, text_of):
        return [each for each in cap_proposals(kernel, report, text_of) if each.kind == "release"]
    return []


def _of_launch(finding: Finding, kernel: Kernel, report: Report, text_of: TextOf) -> Iterator[Proposal]:
    path, text = finding.location.path, text_of(finding.location.path)
    here = [each for each in report.launches if each.location == finding.location]
    launch = next((each for each in launches_of(kernel, here) if each.cause), None)
    site, instances = site_at(text, finding.location), with_siblings(kernel, report.kernels)
    if launch and launch.cause in _TOO_MANY_THREADS:
        if site and site.block and (block := _block_that_fits(launch, here, report.kernels)):
            title = f"Launch with a block of {block}; see that the grid still covers the work"
            edit = Edit(site.block.start, site.block.end, block)
            yield Proposal("mend", title, path, (edit,), instances, is_sure=True)
        yield from _bounds_that_fit(instances, report, text_of)
    elif launch and launch.cause == LaunchCause.SHARED_OPT_IN and site and site.shared_bytes:
        yield from _opt_in(site, here, instances, report, text)


def _block_that_fits(launch: Launch, here: Sequence[Launch], kernels: Sequence[Kernel]) -> str | None:
    """For every instance and architecture that the site launches. A block of rows loses rows."""
    most = min(kernel.max_block for kernel in kernels if launches_of(kernel, here))
    x, y, z = launch.block_dim
    if not most or not x or not y or z != 1 or len({each.block_dim for each in here}) > 1:
        return None
    if y == 1:
        return str(most // WARP_SIZE * WARP_SIZE or most)
    return f"dim3({x}, {most // x})" if x <= most else None


def _bounds_that_fit(instances: Sequence[Kernel], report: Report, text_of: TextOf) -> Iterator[Proposal]:
    """For the largest of the kernel's launches, since a bound refuses any that is larger."""
    kernel = instances[0]
    sizes = [
        each.block for instance in instances for each in launches_of(instance, report.launches) if each.block
    ]
    slot = slot_of(kernel, report, text_of)
    if slot and sizes and max(sizes) <= architecture(kernel.arch).threads_per_block:
        attribute = launch_bounds(slot, kernel, max(sizes), None)
        title = f"Give {kernel.name.partition('<')[0]} {attribute}"
        yield Proposal("mend", title, kernel.path, slot.edits(attribute), tuple(instances), attribute)


def _opt_in(
    site: LaunchSite, here: Sequence[Launch], instances: tuple[Kernel, ...], report: Report, text: str
) -> Iterator[Proposal]:
    kernel, name = instances[0], launched_name(text, site)
    if "<" in kernel.name and "<" not in name:  # the launch deduces what the call must spell out
        if len({each.kernel for each in here}) > 1:
            return
        name += kernel.name[kernel.name.index("<") :]
    byte_count = " ".join(site.shared_bytes.of(code_only(text)).split()) if site.shared_bytes else ""
    call = f"cudaFuncSetAttribute({name}, cudaFuncAttributeMaxDynamicSharedMemorySize, {byte_count});"
    if edits := statement_before(text, site, call):
        is_overloaded = len({each.signature for each in report.kernels if each.name == kernel.name}) > 1
        is_sure = name == kernel.name and not is_overloaded
        title = "Opt in to more shared memory before the launch"
        yield Proposal("mend", title, here[0].location.path, edits, instances, is_sure=is_sure)


def _grid_constant(finding: Finding, kernel: Kernel, report: Report, text: str) -> Iterator[Proposal]:
    """The compile refuses it where the kernel changes the parameter, or a declaration differs."""
    signature, code = signature_of(kernel, text), code_only(text)
    offset = Lines(text).span(finding.location.line).start + finding.location.column - 1
    parameter = next((p for p in signature.parameters if p.span.holds(offset)), None) if signature else None
    if not signature or not parameter or "const_cast" in signature.body.of(code):
        return
    oldest = min(arch_number(each.arch) for each in report.compilations)
    outermost = re.sub(r"<.*>", "", parameter.span.of(code), flags=re.DOTALL)
    if oldest >= _FIRST_WITH_GRID_CONSTANT and not re.search(r"[*&]", outermost):
        words = "__grid_constant__ " if re.search(r"\bconst\b", outermost) else "__grid_constant__ const "
        edit = Edit(parameter.span.start, parameter.span.start, words)
        title = f"Declare {parameter.name} {words.strip()}"
        yield Proposal("mend", title, kernel.path, (edit,), with_siblings(kernel, report.kernels))
