"""CUDA's limits on a launch. A limit is not checked where a value that it needs is unknown."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from math import prod

from warpgauge.checks.launches.device import Device
from warpgauge.model import GridSync, Kernel, LaunchCause, PartialDim3
from warpgauge.model.facts import LaunchCall, LaunchForm
from warpgauge.model.launches import AttributeCall
from warpgauge.occupancy.architectures import (
    SHARED_BYTES_WITHOUT_OPT_IN,
    WARP_SIZE,
    WARPGROUP_SIZE,
    Architecture,
    architectures,
)
from warpgauge.occupancy.calculator import Footprint

# These launches fail on every GPU, however the kernel is compiled.
WRONG_EVERYWHERE = {
    LaunchCause.EMPTY,
    LaunchCause.THREADS,
    LaunchCause.BLOCK_DIMENSION,
    LaunchCause.GRID_DIMENSION,
}
MAX_DYNAMIC_SHARED = 8  # of cudaFuncAttribute
_REQUIRED_CLUSTER, NON_PORTABLE_CLUSTER = (11, 12, 13), 14  # of cudaFuncAttribute
_PORTABLE_CLUSTER_BLOCKS, _MOST_CLUSTER_BLOCKS = 8, 16
_FIRST_WITH_CLUSTERS = 90
_MOST_LOCAL_BYTES = 512 * 1024
_MEASURED_MOST_BYTES = {90: 523_712}  # on an H100, where the driver keeps the rest
_GIB = 2**30


@dataclass(frozen=True)
class Refusal:
    cause: LaunchCause
    brief: str  # for the hint
    reason: str  # follows "cannot launch:"
    fix: str
    limit: int | None = None
    needs_attribute: bool = False  # a call of cudaFuncSetAttribute could make the launch legal
    depends_on_device: bool = False  # another GPU could take the launch, so a condition may be there to ask
    uncertainty: str | None = None  # what could make the launch legal after all
    asked: str = ""  # follows "cannot launch with"
    details: tuple[str, ...] = ()


def volume(dims: PartialDim3) -> int | None:
    return None if None in dims else prod(filter(None, dims))


def written(dims: PartialDim3) -> str:
    last = max((axis for axis in range(3) if dims[axis] != 1), default=0)
    return " × ".join("?" if each is None else str(each) for each in dims[: last + 1])


def attributes_unknown(call: LaunchCall) -> bool:
    return call.cluster is not None and None in call.cluster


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
    yield from _shared_refusals(call, kernel, arch, attributes)
    yield from _cluster_refusals(call, kernel, arch, attributes)
    yield from _cooperative_grid_refusals(call, kernel, device)
    if not call.on_device:
        yield from _stack_refusals(kernel, device)
        yield from _grid_sync_refusals(call, kernel)
    yield from handover_refusals(call.block, kernel)


def _shape(call: LaunchCall, arch: Architecture) -> Iterator[Refusal]:
    for what, dims in (("block", call.block), ("grid", call.grid)):
        if 0 in dims:
            reason = f"the {what}'s {'xyz'[dims.index(0)]} is 0"
            fix = "Make it at least 1, or skip the launch when there is no work."
            yield Refusal(LaunchCause.EMPTY, f"the {what} is empty", reason, fix)
    threads, most = prod(filter(None, call.block)), arch.threads_per_block
    if threads > most:
        is_plain = None in call.block or threads == call.block[0]
        yield Refusal(
            LaunchCause.THREADS,
            f"{threads} threads in a block; at most {most}",
            f"a block has at most {most}",
            "Use a smaller block.",
            most,
            asked=f"{written(call.block)}{'' if is_plain else f' = {threads}'} threads",
        )
    for cause, what, dims, limits in (
        (LaunchCause.BLOCK_DIMENSION, "block", call.block, arch.max_block_dim),
        (LaunchCause.GRID_DIMENSION, "grid", call.grid, arch.max_grid_dim),
    ):
        for axis, length, limit in zip("xyz", dims, limits, strict=True):
            if length and length > limit:
                reason = f"the {what}'s {axis} is {length}, and may be at most {limit}"
                fix = (
                    "Loop in the kernel." if axis == "x" else "Put the long axis on x, or loop in the kernel."
                )
                yield Refusal(cause, f"{what} {axis} is {length}; at most {limit}", reason, fix, limit)


def _threads(call: LaunchCall, kernel: Kernel) -> Iterator[Refusal]:
    threads, footprint, bound = volume(call.block), Footprint.of(kernel), kernel.bounds.max_threads
    if threads and bound and threads > bound:
        yield Refusal(
            LaunchCause.LAUNCH_BOUNDS,
            f"{threads} threads; its launch bound is {bound}",
            f"its __launch_bounds__ allow at most {bound}",
            "Use a smaller block, or raise the bound.",
            bound,
            asked=f"{threads} threads",
        )
    if threads and not footprint.registers_fit(threads):
        yield _too_many_registers(threads, kernel, footprint)


def _too_many_registers(threads: int, kernel: Kernel, footprint: Footprint) -> Refusal:
    each, total, most = footprint.rounded_registers, footprint.arch.registers_per_block, footprint.max_block
    charged = footprint.charged_warps(threads) * WARP_SIZE
    counted = f"{threads} threads" + (f" (counted as {charged})" if charged != threads else "")
    rounding = f" ({kernel.registers}, rounded up)" if each != kernel.registers else ""
    fix = "Use a smaller block."
    details = [
        f"{counted} × {each} registers{rounding} = {footprint.registers_for(threads):,}, and a block has "
        f"{total:,}."
    ]
    fitting = next(
        (n for n in range(each, 0, -1) if replace(footprint, registers=n).registers_fit(threads)), 0
    )
    # A bound does not reach a callee that is compiled apart, and takes away what setmaxnreg hands out.
    if fitting and not kernel.links_callees and "setmaxnreg" not in kernel.role_instructions:
        fix = f"Use a smaller block, or __launch_bounds__({threads})."
        details.append(f"The bound would fit it into {fitting} registers, but may spill.")
    return Refusal(
        LaunchCause.REGISTERS,
        f"{threads} threads × {each} registers do not fit in {total:,}; at most {most}",
        f"its {kernel.registers} registers allow at most {most}",
        fix,
        most,
        asked=f"{threads} threads",
        details=tuple(details),
    )


def _shared_refusals(
    call: LaunchCall, kernel: Kernel, arch: Architecture, attributes: list[AttributeCall]
) -> Iterator[Refusal]:
    dynamic, static, most = call.shared_bytes, kernel.static_shared_bytes, arch.shared_bytes_per_block
    if not dynamic or dynamic >= 2**32:
        return
    if static + dynamic > most:
        yield Refusal(
            LaunchCause.SHARED_MEMORY,
            f"{dynamic} shared bytes; at most {most - static}",
            f"at most {most - static} fit",
            "Use a smaller tile.",
            most - static,
            asked=f"{dynamic} bytes of dynamic shared memory",
            details=(f"{_shared_sum(kernel, dynamic)}, and a block on {kernel.arch} can have {most}.",),
            depends_on_device=static + dynamic
            <= max(each.shared_bytes_per_block for each in architectures().values()),
        )
        return
    opt_ins = [each.value for each in attributes if each.attribute in (MAX_DYNAMIC_SHARED, None)]
    if call.shared_limit is not None and 0 <= call.shared_limit <= most - static:  # else that call failed
        if dynamic > call.shared_limit:
            state = _set_to(call.shared_limit, static)
            yield _over_limit(kernel, dynamic, state, call.shared_limit)
        return
    if None in opt_ins or attributes_unknown(call):
        return
    # The order of the opt-in calls is not known, so the largest that the device accepts counts.
    accepted = [value for value in opt_ins if value is not None and static + value <= most]
    if static + dynamic <= SHARED_BYTES_WITHOUT_OPT_IN:
        is_lowered = all(each.kernel and each.attribute is not None for each in attributes)
        if is_lowered and not call.precedes_its_opt_in and accepted and 0 <= max(accepted) < dynamic:
            refusal = _over_limit(kernel, dynamic, _set_to(max(accepted), static), max(accepted))
            doubt = "the call that lowers the limit may not come before this launch"
            yield replace(refusal, uncertainty=doubt)
        return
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
        yield _over_limit(kernel, dynamic, state, limit)


def _set_to(limit: int, static: int) -> str:
    is_lower = static + limit < SHARED_BYTES_WITHOUT_OPT_IN
    return f"its opt-in is for {limit}" + (", which lowers the limit below 48 KiB" if is_lower else "")


def _shared_sum(kernel: Kernel, dynamic: int) -> str:
    static = kernel.static_shared_bytes
    return f"It asks for {dynamic} dynamic bytes" + (
        f" + {static} static = {static + dynamic}" if static else ""
    )


def _how_to_opt_in(kernel: Kernel, attribute: str, value: int) -> str:
    name = "kernel" if kernel.short_name else kernel.name  # a shortened name is not C++
    return f"To opt in, call cudaFuncSetAttribute({name}, cudaFuncAttribute{attribute}, {value}) first."


def _over_limit(kernel: Kernel, dynamic: int, state: str, limit: int) -> Refusal:
    return Refusal(
        LaunchCause.SHARED_OPT_IN,
        f"{dynamic} shared bytes need an opt-in; at most {limit}",
        f"at most {limit} are allowed",
        "Opt in to more with cudaFuncSetAttribute.",
        limit,
        needs_attribute=True,
        asked=f"{dynamic} dynamic shared bytes",
        details=(
            f"{_shared_sum(kernel, dynamic)}, and {state}.",
            _how_to_opt_in(kernel, "MaxDynamicSharedMemorySize", dynamic),
        ),
    )


def _cluster_refusals(
    call: LaunchCall, kernel: Kernel, arch: Architecture, attributes: list[AttributeCall]
) -> Iterator[Refusal]:
    bounds, numbers = kernel.bounds, {each.attribute for each in attributes}
    dims = bounds.cluster or call.cluster
    if arch.number < _FIRST_WITH_CLUSTERS or call.on_device:
        return
    if dims is None:
        if bounds.needs_cluster and numbers.isdisjoint((*_REQUIRED_CLUSTER, None)):
            yield Refusal(
                LaunchCause.CLUSTER_SIZE,
                "no cluster size is given",
                "__cluster_dims__() leaves the cluster's size to the launch",
                "Give one with cudaLaunchKernelEx.",
                needs_attribute=True,
            )
        return
    blocks = volume(dims)
    if not blocks or 0 in dims:
        return
    if call.cluster and not attributes_unknown(call) and call.cluster != dims:
        yield Refusal(
            LaunchCause.CLUSTER_SIZE,
            f"its clusters must be {written(dims)}",
            f"its __cluster_dims__ are {written(dims)}",
            "Give the launch that size.",
            blocks,
            asked=f"a cluster of {written(call.cluster)} blocks",
        )
    most = min(bounds.max_cluster_blocks or _MOST_CLUSTER_BLOCKS, _MOST_CLUSTER_BLOCKS)
    if blocks > most:
        source = "its __launch_bounds__ allow" if most == bounds.max_cluster_blocks else "the hardware allows"
        yield Refusal(
            LaunchCause.CLUSTER_SIZE,
            f"{blocks} blocks in a cluster; at most {most}",
            f"{source} at most {most}",
            "Use a smaller cluster.",
            most,
            asked=f"a cluster of {blocks} blocks",
        )
    for axis, size, step in zip("xyz", call.grid, dims, strict=True):
        if size and step and size % step:
            above = size - size % step + step
            yield Refusal(
                LaunchCause.CLUSTER_GRID,
                f"a grid of {size} is no multiple of the cluster's {step}",
                f"the grid's {axis} of {size} is not a multiple of the cluster size {step}",
                f"Use {above - step} or {above}." if size > step else f"Use {above}.",
            )
    opted_in = any(each.attribute in (NON_PORTABLE_CLUSTER, None) and each.value != 0 for each in attributes)
    if blocks > _PORTABLE_CLUSTER_BLOCKS and not opted_in and not attributes_unknown(call):
        yield Refusal(
            LaunchCause.CLUSTER_SIZE,
            f"{blocks} blocks in a cluster need an opt-in; at most {_PORTABLE_CLUSTER_BLOCKS}",
            f"at most {_PORTABLE_CLUSTER_BLOCKS} are allowed",
            "Opt in with cudaFuncSetAttribute.",
            _PORTABLE_CLUSTER_BLOCKS,
            needs_attribute=True,
            asked=f"a cluster of {blocks} blocks",
            details=(_how_to_opt_in(kernel, "NonPortableClusterSizeAllowed", 1),),
        )


def _cooperative_grid_refusals(call: LaunchCall, kernel: Kernel, device: Device) -> Iterator[Refusal]:
    """A cooperative launch needs all blocks resident at once."""
    threads, blocks = volume(call.block), volume(call.grid)
    gpu = device.gpu
    if call.cooperative and threads and blocks and gpu and gpu.sm_count:
        each = Footprint.of(kernel, call.shared_bytes or 0).at(threads).blocks_per_sm
        if each and blocks > (most := each * gpu.sm_count):
            # No GPU of an architecture has twice the SMs of the largest that we know.
            is_certain = device.is_named or call.grid_follows_gpu or blocks > 2 * most
            yield Refusal(
                LaunchCause.COOPERATIVE_GRID,
                f"{blocks} cooperative blocks; at most {most}",
                f"at most {most} can be resident",
                "Size the grid with the occupancy API.",
                most,
                asked=f"{blocks} cooperative blocks",
                details=(f"All must be resident, and {gpu.name} holds {gpu.sm_count} SMs × {each} blocks.",),
                depends_on_device=not call.grid_follows_gpu,
                uncertainty=None if is_certain else "a GPU with more SMs would take it",
            )


def is_not_cooperative(call: LaunchCall) -> bool:
    return call.cooperative is False and call.form != LaunchForm.ASSUMED


def _grid_sync_refusals(call: LaunchCall, kernel: Kernel) -> Iterator[Refusal]:
    if kernel.grid_sync in (GridSync.ALWAYS, GridSync.UNDER_A_CONDITION) and is_not_cooperative(call):
        is_certain = kernel.grid_sync == GridSync.ALWAYS
        yield Refusal(
            LaunchCause.GRID_SYNC,
            "grid.sync() needs a cooperative launch",
            "it synchronises the whole grid, which needs a cooperative launch",
            "Use cudaLaunchCooperativeKernel.",
            details=(
                "Otherwise grid.sync() traps. The attribute cudaLaunchAttributeCooperative serves too.",
            ),
            uncertainty=None if is_certain else "the kernel synchronises only under a condition",
        )


def _stack_refusals(kernel: Kernel, device: Device) -> Iterator[Refusal]:
    frame, most = kernel.reserved_stack_bytes, _MEASURED_MOST_BYTES.get(device.arch.number, _MOST_LOCAL_BYTES)
    fix = "Move the large arrays to global memory."
    if frame > most:
        yield Refusal(
            LaunchCause.STACK_FRAME,
            f"a frame of {frame:,} bytes; at most {most:,}",
            f"its stack frame is {frame:,} bytes, and at most {most:,} fit",
            fix,
            most,
            details=("A thread has 512 KiB of local memory.",),
        )
        return
    threads = device.arch.warps_per_sm * WARP_SIZE
    room = {
        gpu: gpu.memory_gib * _GIB // (gpu.sm_count * threads)
        for gpu in device.meant
        if gpu.memory_gib and gpu.sm_count
    }
    if gpu := next((each for each in room if frame > room[each]), None):
        total = frame * (gpu.sm_count or 0) * threads / _GIB
        arithmetic = (
            f"The frame is reserved for all {gpu.sm_count} SMs × {threads} threads, whatever the grid. "
            f"That is {total:,.1f} GiB, and {gpu.name} has {gpu.memory_gib}."
        )
        other = next((each for each in room if frame <= room[each]), None)
        doubt = None if len(room) == len(set(device.meant)) else "a GPU with more memory would take it"
        yield Refusal(
            LaunchCause.STACK_RESERVATION,
            f"a frame of {frame:,} bytes for all threads overfills {gpu.name}",
            f"its stack frame is {frame:,} bytes, and at most {room[gpu]:,} fit {gpu.name}",
            fix,
            room[gpu],
            details=(arithmetic,),
            depends_on_device=True,
            uncertainty=f"{other.name} has room for it" if other else doubt,
        )


def handover_refusals(block: PartialDim3, kernel: Kernel) -> Iterator[Refusal]:
    threads = volume(block) or 0
    handover = Footprint.of(kernel).handover(threads, is_flat=block[0] == threads)
    if not handover:
        return
    groups, start, counts = len(handover.asked), handover.start, handover.counts
    if handover.may_hang:
        total, held = sum(counts) * WARPGROUP_SIZE, threads * start
        terms = " + ".join(f"{n * WARPGROUP_SIZE} × {count}" for count, n in sorted(Counter(counts).items()))
        yield Refusal(
            LaunchCause.SETMAXNREG,
            f"setmaxnreg asks for {total:,} registers; at most {held:,}",
            f"setmaxnreg asks for {total:,} registers, and the block holds {held:,}",
            "Lower the counts.",
            held,
            details=(
                f"It asks for {terms} = {total:,}, and the block holds {threads} × {start} = {held:,}.",
                f"The counts of its {groups} warpgroups may add up to {groups * start}.",
            ),
            uncertainty=None if handover.must_hang else "a condition decides who asks for the most",
        )


def is_handover_unchecked(block: PartialDim3, kernel: Kernel) -> bool:
    """Whether it is not known which warpgroups ask for more registers than they start with."""
    requests = kernel.register_requests
    if not requests or requests.is_searched or not volume(block) or any(handover_refusals(block, kernel)):
        return False
    return requests.shares[-1] > Footprint.of(kernel).rounded_registers


def block_at_bound(kernel: Kernel) -> PartialDim3:
    """For a kernel whose launch is not seen."""
    return kernel.bounds.required_block or (kernel.bounds.max_threads, 1, 1)
