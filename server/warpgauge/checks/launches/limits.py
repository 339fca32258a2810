"""CUDA's limits on a launch. A limit is not checked where a value that it needs is unknown."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from math import prod

from warpgauge.checks.launches.device import Device
from warpgauge.model import Kernel, LaunchCause, PartialDim3
from warpgauge.model.facts import AttributeCall, LaunchCall
from warpgauge.occupancy.architectures import (
    SHARED_BYTES_WITHOUT_OPT_IN,
    WARP_SIZE,
    Architecture,
    architectures,
)
from warpgauge.occupancy.calculator import Footprint

# Values of cudaFuncAttribute.
MAX_DYNAMIC_SHARED, _REQUIRED_CLUSTER, NON_PORTABLE_CLUSTER = 8, (11, 12, 13), 14
_PORTABLE_CLUSTER_BLOCKS, _MOST_CLUSTER_BLOCKS = 8, 16
_FIRST_WITH_CLUSTERS = 90

# These launches fail on every GPU, however the kernel is compiled.
WRONG_EVERYWHERE = {
    LaunchCause.EMPTY,
    LaunchCause.THREADS,
    LaunchCause.BLOCK_DIMENSION,
    LaunchCause.GRID_DIMENSION,
}


@dataclass(frozen=True)
class Refusal:
    cause: LaunchCause
    brief: str  # for the hint
    reason: str  # the limit, the arithmetic and the fix
    limit: int | None = None
    needs_attribute: bool = False  # a call of cudaFuncSetAttribute could make the launch legal
    depends_on_device: bool = False  # another GPU could take the launch, so a condition may be there to ask
    uncertainty: str | None = None  # what could make the launch legal after all


def refusals(
    call: LaunchCall, kernel: Kernel | None, device: Device, attributes: list[AttributeCall]
) -> Iterator[Refusal]:
    """Each reason why CUDA refuses the launch. Without a kernel, only the limits that hold for all kernels.

    `attributes` are the cudaFuncSetAttribute calls that may concern this kernel.
    """
    arch = device.arch
    yield from _shape(call, arch)
    if kernel is None or kernel.bounds.required_block:  # __block_size__ changes what <<<…>>> means
        return
    yield from _threads(call, kernel)
    yield from _shared(call, kernel, arch, attributes)
    yield from _cluster(call, kernel, arch, attributes)
    yield from _cooperation(call, kernel, device)


def _volume(dims: PartialDim3) -> int | None:
    return None if None in dims else prod(filter(None, dims))


def _written(dims: PartialDim3) -> str:
    last = max((axis for axis in range(3) if dims[axis] != 1), default=0)
    return " × ".join("?" if each is None else str(each) for each in dims[: last + 1])


def _shape(call: LaunchCall, arch: Architecture) -> Iterator[Refusal]:
    for what, dims in (("block", call.block), ("grid", call.grid)):
        if 0 in dims:
            reason = f"the {what}'s {'xyz'[dims.index(0)]} is 0, and each dimension must be at least 1."
            yield Refusal(LaunchCause.EMPTY, f"the {what} is empty", reason)
    threads, most = prod(filter(None, call.block)), arch.threads_per_block
    if threads > most:
        size = (
            _written(call.block)
            if None in call.block or threads == call.block[0]
            else f"{_written(call.block)} = {threads}"
        )
        reason = f"a block of {size} threads is over the limit of {most} threads per block."
        yield Refusal(LaunchCause.THREADS, f"{threads} threads in a block; at most {most}", reason, most)
    for cause, what, dims, limits in (
        (LaunchCause.BLOCK_DIMENSION, "block", call.block, arch.max_block_dim),
        (LaunchCause.GRID_DIMENSION, "grid", call.grid, arch.max_grid_dim),
    ):
        for axis, length, limit in zip("xyz", dims, limits, strict=True):
            if length and length > limit:
                reason = f"the {what}'s {axis} is {length}, and may be at most {limit}."
                yield Refusal(cause, f"{what} {axis} is {length}; at most {limit}", reason, limit)


def _threads(call: LaunchCall, kernel: Kernel) -> Iterator[Refusal]:
    threads, footprint, bound = _volume(call.block), Footprint.of(kernel), kernel.bounds.max_threads
    if threads and bound and threads > bound:
        reason = f"a block of {threads} threads is over its __launch_bounds__; at most {bound} threads work."
        yield Refusal(
            LaunchCause.LAUNCH_BOUNDS, f"{threads} threads; its launch bound is {bound}", reason, bound
        )
    if threads and not footprint.registers_fit(threads):
        each, total, most = (
            footprint.rounded_registers,
            footprint.arch.registers_per_block,
            footprint.max_block,
        )
        charged = footprint.charged_warps(threads) * WARP_SIZE
        counted = f"{threads} threads" + (f" (counted as {charged})" if charged != threads else "")
        rounding = f" ({kernel.registers}, rounded up)" if each != kernel.registers else ""
        reason = (
            f"{counted} × {each} registers{rounding} = {footprint.registers_for(threads):,}, and a block has "
            f"{total:,}; at most {most} threads work."
        )
        if fitting := next(
            (n for n in range(each, 0, -1) if replace(footprint, registers=n).registers_fit(threads)), 0
        ):
            reason += f" __launch_bounds__({threads}) would fit it into {fitting} registers, but may spill."
        brief = f"{threads} threads × {each} registers do not fit in {total:,}; at most {most}"
        yield Refusal(LaunchCause.REGISTERS, brief, reason, most)


def _shared(
    call: LaunchCall, kernel: Kernel, arch: Architecture, attributes: list[AttributeCall]
) -> Iterator[Refusal]:
    dynamic, static, most = call.shared_bytes, kernel.static_shared_bytes, arch.shared_bytes_per_block
    if not dynamic or dynamic >= 2**32 or static + dynamic <= SHARED_BYTES_WITHOUT_OPT_IN:
        return
    asked = f"{dynamic} bytes of dynamic shared memory" + (
        f" + {static} static = {static + dynamic}" if static else ""
    )
    if static + dynamic > most:
        reason = (
            f"{asked}, and a block on {kernel.arch} can have {most}; at most {most - static} dynamic "
            "bytes work."
        )
        yield Refusal(
            LaunchCause.SHARED_MEMORY,
            f"{dynamic} shared bytes; at most {most - static}",
            reason,
            most - static,
            depends_on_device=static + dynamic
            <= max(each.shared_bytes_per_block for each in architectures().values()),
        )
        return
    opt_ins = [each.value for each in attributes if each.attribute in (MAX_DYNAMIC_SHARED, None)]
    if None in opt_ins or _attributes_unknown(call):
        return
    # The order of the opt-in calls is not known, so the largest that the device accepts counts.
    accepted = [value for value in opt_ins if value is not None and static + value <= most]
    limit = max([SHARED_BYTES_WITHOUT_OPT_IN - static, *accepted])
    if dynamic > limit:
        if len(accepted) < len(opt_ins):
            state = (
                f"its opt-in fails, as it asks for more than the {most - static} that {kernel.arch} has left"
            )
        elif limit in accepted:
            state = f"its opt-in is for {limit}"
        else:
            state = f"a block can have {SHARED_BYTES_WITHOUT_OPT_IN} (48 KiB) without an opt-in"
        reason = (
            f"{asked}, and {state}; at most {limit} dynamic bytes work. To opt in, call "
            f"cudaFuncSetAttribute({kernel.name}, cudaFuncAttributeMaxDynamicSharedMemorySize, {dynamic}) "
            "first."
        )
        brief = f"{dynamic} shared bytes need an opt-in; at most {limit}"
        yield Refusal(LaunchCause.SHARED_OPT_IN, brief, reason, limit, needs_attribute=True)


def _attributes_unknown(call: LaunchCall) -> bool:
    return call.cluster is not None and None in call.cluster


def _cluster(
    call: LaunchCall, kernel: Kernel, arch: Architecture, attributes: list[AttributeCall]
) -> Iterator[Refusal]:
    bounds, numbers = kernel.bounds, {each.attribute for each in attributes}
    dims = bounds.cluster or call.cluster
    if arch.number < _FIRST_WITH_CLUSTERS or call.on_device:
        return
    if dims is None:
        if bounds.needs_cluster and numbers.isdisjoint((*_REQUIRED_CLUSTER, None)):
            reason = (
                "__cluster_dims__() leaves the cluster's size to the launch, which gives none; use "
                "cudaLaunchKernelEx."
            )
            yield Refusal(LaunchCause.CLUSTER_SIZE, "no cluster size is given", reason, needs_attribute=True)
        return
    blocks = _volume(dims)
    if not blocks or 0 in dims:
        return
    if call.cluster and not _attributes_unknown(call) and call.cluster != dims:
        reason = (
            f"a cluster of {_written(call.cluster)} blocks is not the {_written(dims)} of its "
            "__cluster_dims__."
        )
        yield Refusal(LaunchCause.CLUSTER_SIZE, f"its clusters must be {_written(dims)}", reason, blocks)
    most = min(bounds.max_cluster_blocks or _MOST_CLUSTER_BLOCKS, _MOST_CLUSTER_BLOCKS)
    if blocks > most:
        source = "its __launch_bounds__" if most == bounds.max_cluster_blocks else "the hardware"
        reason = f"a cluster of {blocks} blocks is more than {source} allows; at most {most} work."
        yield Refusal(LaunchCause.CLUSTER_SIZE, f"{blocks} blocks in a cluster; at most {most}", reason, most)
    for axis, size, step in zip("xyz", call.grid, dims, strict=True):
        if size and step and size % step:
            above = size - size % step + step
            nearest = f"{above - step} or {above}" if size > step else str(above)
            reason = (
                f"the grid's {axis} of {size} is not a multiple of the cluster size {step}; {nearest} "
                "would work."
            )
            yield Refusal(
                LaunchCause.CLUSTER_GRID, f"a grid of {size} is no multiple of the cluster's {step}", reason
            )
    opted_in = any(each.attribute in (NON_PORTABLE_CLUSTER, None) and each.value != 0 for each in attributes)
    if blocks > _PORTABLE_CLUSTER_BLOCKS and not opted_in and not _attributes_unknown(call):
        reason = (
            f"a cluster of {blocks} blocks needs an opt-in; at most {_PORTABLE_CLUSTER_BLOCKS} work. To "
            "opt in, call "
            f"cudaFuncSetAttribute({kernel.name}, cudaFuncAttributeNonPortableClusterSizeAllowed, 1) first."
        )
        brief = f"{blocks} blocks in a cluster need an opt-in; at most {_PORTABLE_CLUSTER_BLOCKS}"
        yield Refusal(LaunchCause.CLUSTER_SIZE, brief, reason, _PORTABLE_CLUSTER_BLOCKS, needs_attribute=True)


def _cooperation(call: LaunchCall, kernel: Kernel, device: Device) -> Iterator[Refusal]:
    """A cooperative launch needs all blocks resident at once."""
    threads, blocks = _volume(call.block), _volume(call.grid)
    gpu = device.gpu
    if call.cooperative and threads and blocks and gpu and gpu.sm_count:
        each = Footprint.of(kernel, call.shared_bytes or 0).at(threads).blocks_per_sm
        if each and blocks > (most := each * gpu.sm_count):
            reason = (
                f"the {blocks} blocks of a cooperative launch must all be resident, and {gpu.name} holds "
                f"{gpu.sm_count} SMs × {each} blocks; at most {most} work."
            )
            # No GPU of an architecture has twice the SMs of the largest that we know.
            is_certain = device.is_named or call.grid_follows_gpu or blocks > 2 * most
            yield Refusal(
                LaunchCause.COOPERATIVE_GRID,
                f"{blocks} cooperative blocks; at most {most}",
                reason,
                most,
                depends_on_device=not call.grid_follows_gpu,
                uncertainty=None if is_certain else "a GPU with more SMs would take it",
            )
