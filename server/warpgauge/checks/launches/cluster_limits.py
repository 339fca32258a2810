"""The limits on clusters of blocks."""

from __future__ import annotations

from collections.abc import Iterator

from warpgauge.checks.launches.refusal import Refusal, attributes_unknown, volume, written
from warpgauge.model import Kernel, LaunchCause
from warpgauge.model.facts import AttributeCall, LaunchCall
from warpgauge.occupancy.architectures import (
    Architecture,
)

_REQUIRED_CLUSTER, NON_PORTABLE_CLUSTER = (11, 12, 13), 14  # of cudaFuncAttribute
_PORTABLE_CLUSTER_BLOCKS, _MOST_CLUSTER_BLOCKS = 8, 16
_FIRST_WITH_CLUSTERS = 90


def cluster_refusals(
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
    blocks = volume(dims)
    if not blocks or 0 in dims:
        return
    if call.cluster and not attributes_unknown(call) and call.cluster != dims:
        reason = (
            f"a cluster of {written(call.cluster)} blocks is not the {written(dims)} of its __cluster_dims__."
        )
        yield Refusal(LaunchCause.CLUSTER_SIZE, f"its clusters must be {written(dims)}", reason, blocks)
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
    if blocks > _PORTABLE_CLUSTER_BLOCKS and not opted_in and not attributes_unknown(call):
        reason = (
            f"a cluster of {blocks} blocks needs an opt-in; at most {_PORTABLE_CLUSTER_BLOCKS} work. To "
            "opt in, call "
            f"cudaFuncSetAttribute({kernel.name}, cudaFuncAttributeNonPortableClusterSizeAllowed, 1) first."
        )
        brief = f"{blocks} blocks in a cluster need an opt-in; at most {_PORTABLE_CLUSTER_BLOCKS}"
        yield Refusal(LaunchCause.CLUSTER_SIZE, brief, reason, _PORTABLE_CLUSTER_BLOCKS, needs_attribute=True)
