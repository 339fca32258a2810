"""From a compiled variant to its row: whether it launches, its worst access and its inner loop."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import replace

from warpgauge.base.cache import Cache, digest
from warpgauge.base.jobs import Job
from warpgauge.binary.disassembly import OLDEST_DISASSEMBLED, disassemble
from warpgauge.binary.mix import kernel_mix
from warpgauge.checks.check import TextOf
from warpgauge.engine.device_code import DeviceCode
from warpgauge.engine.facts.access_setups import setups_of
from warpgauge.engine.facts.accesses import Predictor
from warpgauge.engine.variants.builder import Built
from warpgauge.features.sweep.space import Point
from warpgauge.model import Access, CodeLine, Dim3, Kernel
from warpgauge.model.machine_code import Mix
from warpgauge.model.sweeps import Variant, math_in
from warpgauge.occupancy.architectures import arch_number
from warpgauge.occupancy.calculator import Footprint
from warpgauge.ptx.accesses.costs import rules_apply_to
from warpgauge.ptx.parameters import parameter_slots


def variant_of(point: Point, built: Built) -> Variant:
    if not (kernel := built.kernel) or point.failure:
        return Variant(point.values, kernel, built.failure or point.failure)
    footprint = Footprint.of(kernel, point.shared_bytes or 0)
    block = (
        math.prod(point.block_dim) if point.block_dim else footprint.bound or footprint.recommended().block
    )
    obstacle = next(_obstacles(footprint, block, point.block_dim), None)
    return Variant(
        point.values,
        kernel,
        obstacle and f"cannot launch: {obstacle}",
        footprint.at(max(block, 1)),
        point.block_dim,
        point.shared_bytes or 0,
    )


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


def with_details(variant: Variant, code: DeviceCode, text_of: TextOf, cache: Cache, job: Job) -> Variant:
    if variant.failure or not (kernel := variant.kernel):
        return variant
    return replace(
        variant,
        worst_access=_worst_access(variant, kernel, code, text_of, cache, job),
        inner_loop=_inner_loop(kernel, code, cache, job),
    )


def _worst_access(
    variant: Variant, kernel: Kernel, code: DeviceCode, text_of: TextOf, cache: Cache, job: Job
) -> Access | None:
    if not rules_apply_to(kernel.arch):
        return None
    count = len(parameter_slots(code.module.functions[kernel.mangled_name].header))
    sourced = setups_of(kernel, count, (), text_of)[0]
    if variant.block_dim:
        sourced = replace(
            sourced, setup=replace(sourced.setup, block=variant.block_dim), block_from="the sweep"
        )
    known = (each for each in Predictor(code, cache, job).accesses(kernel, sourced) if each.ratio is not None)
    return max(known, key=lambda each: (each.matters, each.ratio or 0), default=None)


def _inner_loop(kernel: Kernel, code: DeviceCode, cache: Cache, job: Job) -> Mix | None:
    """Of the loops that hold no other, the one with the most arithmetic, and then the longest."""
    if arch_number(kernel.arch) < OLDEST_DISASSEMBLED:
        return None
    name = kernel.mangled_name
    key = (
        "inner loop",
        name,
        digest(code.compiled.ptx, code.link and code.link.cubin),
        code.plan.finish,
        code.plan.programs,
    )
    known: list[Mix] | None = cache.get(key, job)
    if known is None:
        lines = [
            CodeLine(
                each.text, None, "", each.offset, each.label, None if each.function == name else each.function
            )
            for each in disassemble(code.cubin([name], job), [name], job).get(name, ())
        ]
        loops = kernel_mix(lines).loops
        depths = [*(each.depth for each in loops[1:]), 0]
        known = [each.mix for each, following in zip(loops, depths, strict=False) if following <= each.depth]
        cache.put(key, known, frozenset(), job)
    return max(known, key=lambda each: (math_in(each), each.instructions), default=None)
