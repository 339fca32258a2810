"""From a compiled variant to its row: whether it launches, and its worst access."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from warpgauge.base.cache import Cache
from warpgauge.base.jobs import Job
from warpgauge.checks.check import TextOf
from warpgauge.engine.device_code import DeviceCode
from warpgauge.engine.facts.accesses import accesses_under
from warpgauge.engine.facts.setups import setups_of
from warpgauge.features.sweep.space import Point
from warpgauge.model import Access, Body, Dim3, Kernel, Launch, LaunchCause
from warpgauge.model.sweeps import Variant
from warpgauge.occupancy.calculator import Footprint
from warpgauge.occupancy.working_size import WorkingSize, working_size
from warpgauge.ptx.accesses.costs import rules_apply_to
from warpgauge.ptx.parameters import parameter_slots

# An empty or too large a grid comes from the program's input, so it counts against no row.
_ABOUT_THE_GRID = (LaunchCause.EMPTY, LaunchCause.GRID_DIMENSION)


def variant_of(point: Point, kernel: Kernel, launches: Sequence[Launch], refusal: str | None) -> Variant:
    if point.failure:
        return Variant(point.values, kernel, point.failure)
    size = working_size(kernel, launches)
    problem = next(_problems(kernel, launches, size), None)
    shapes = set(map(_dims, launches))
    dims = shapes.pop() if len(shapes) == 1 else None
    return Variant(
        point.values,
        kernel,
        problem,
        size.footprint.at(max(math.prod(dims), 1)) if problem and dims else size.occupancy,
        dims,
        max((each.dynamic_shared_bytes or 0 for each in launches), default=0),
        launches=tuple(launches),
        refusal=refusal,
    )


def _dims(launch: Launch) -> Dim3 | None:
    x, y, z = launch.block_dim
    return None if x is None or y is None or z is None else (x, y, z)


def _problems(kernel: Kernel, launches: Sequence[Launch], size: WorkingSize) -> Iterator[str]:
    """Judges the launches again, since their sizes may come from the sweep or from another instance."""
    if kernel.body != Body.WORKS:
        yield f"it has no body on {kernel.arch}"
    for launch in launches:
        if launch.may_fail and launch.cause not in _ABOUT_THE_GRID:
            yield launch.failure or ""
        elif not launch.may_fail:
            footprint = Footprint.of(kernel, launch.dynamic_shared_bytes or 0)
            causes = [*_obstacles(footprint, launch.block or 1, _dims(launch)), launch.failure]
            yield from (f"cannot launch: {each}" for each in causes if each)
    if not size.occupancy.blocks_per_sm:
        yield "cannot launch: no block fits an SM"


def _obstacles(footprint: Footprint, block: int, dims: Dim3 | None) -> Iterator[str]:
    arch, required = footprint.arch, footprint.bounds.required_block
    if footprint.shared_bytes > footprint.shared_limit_bytes:
        limit = footprint.shared_limit_bytes
        yield f"{footprint.shared_bytes:,} bytes of shared memory, over the limit of {limit:,}"
    if block > arch.threads_per_block:
        yield f"{block:,} threads, over the limit of {arch.threads_per_block:,}"
    if dims and any(size > most for size, most in zip(dims, arch.max_block_dim, strict=True)):
        yield "a block is at most {}×{}×{}".format(*arch.max_block_dim)
    if dims and required and dims != required:
        yield "its block must be {}×{}×{}".format(*required)
    if block > (footprint.bound or block):
        yield f"{block:,} threads, over its launch bound of {footprint.bound:,}"
    if not footprint.registers_fit(block):
        needed = footprint.registers_for(block)
        yield f"{block:,} threads need {needed:,} registers, and a block has {arch.registers_per_block:,}"
    if not footprint.at(max(block, 1)).blocks_per_sm:
        yield "no block fits an SM"


def with_worst_access(
    variant: Variant,
    kernel: Kernel,
    code: DeviceCode,
    accesses: Iterable[Access] | None,
    text_of: TextOf,
    cache: Cache,
    job: Job,
) -> Variant:
    """`accesses` are the kernel's, where they have been predicted already."""
    if accesses is None:
        accesses = _accesses(variant, kernel, code, text_of, cache, job)
    with_ratios = (access for access in accesses if access.ratio is not None)
    worst = max(with_ratios, key=lambda access: (access.matters, access.ratio or 0), default=None)
    return replace(variant, worst_access=worst)


def _accesses(
    variant: Variant, kernel: Kernel, code: DeviceCode, text_of: TextOf, cache: Cache, job: Job
) -> Iterable[Access]:
    if not rules_apply_to(kernel.arch):
        return ()
    count = len(parameter_slots(code.module.functions[kernel.mangled_name].header))
    sourced = setups_of(kernel, count, (), text_of)[0]
    if variant.block_dim:
        sourced = replace(
            sourced, setup=replace(sourced.setup, block=variant.block_dim), block_from="the sweep"
        )
    return accesses_under(sourced, kernel, code, cache, job)
