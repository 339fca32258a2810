"""Reports as JSON. The keys are a public interface: add keys, but never change an existing key."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

from warpgauge.model import Access, CaveatKind, Compilation, Finding, Kernel, Launch, Preview, Report
from warpgauge.model.kernels import TritonVariant
from warpgauge.views.operating_point import operating_point
from warpgauge.views.roles import shares_by_warpgroup

SCHEMA = 1
Json = dict[str, Any]
_OF_A_TEMPLATE = ("name", "path", "line")


def report_json(report: Report) -> Json:
    return {
        "schema": SCHEMA,
        "compilations": [_compilation(each) for each in report.compilations],
        "kernels": [_kernel(kernel, report.launches_of(kernel)) for kernel in report.kernels],
        "not_instantiated": [_picked(each, _OF_A_TEMPLATE) for each in report.not_instantiated],
        "previews": [_preview(each) for each in report.previews],
        "launches": [_launch(each) for each in report.launches],
        "accesses": [_access(each) for each in report.accesses],
        "diagnostics": [finding_json(each) for each in report.diagnostics],
    }


def _picked(value: object, names: Sequence[str]) -> Json:
    return {name: getattr(value, name) for name in names}


def _compilation(compilation: Compilation) -> Json:
    names = "path arch compiler flags flags_from arch_from command dropped_flags notes debug failed"
    names += " compiler_name library code"
    lines = [
        {"path": each.location.path, "line": each.location.line, "flags": each.flags}
        for each in compilation.flag_lines
    ]
    return {**_picked(compilation, names.split()), "flag_lines": lines}


def _kernel(kernel: Kernel, launches: Sequence[Launch]) -> Json:
    shown = operating_point(kernel, launches)
    recommended = shown.occupancy if kernel.role_instructions else kernel.recommended
    names = """name mangled_name signature path line arch registers allocated_registers stack_bytes
        spill_store_bytes spill_load_bytes static_shared_bytes constant_bytes barriers max_block
        uses_dynamic_shared accuracy caveat local_bytes stack_unbounded assumed hazards_not_checked"""
    return {
        **_picked(kernel, names.split()),
        "block": None if shown.is_empty else shown.occupancy.block,
        "occupancy": None if shown.is_empty else shown.occupancy.occupancy,
        "occupancy_is_upper_bound": shown.at_most and not shown.is_empty,
        "recommended": _picked(recommended, ("block", "blocks_per_sm", "occupancy", "limited_by")),
        **(_of_triton(kernel, kernel.triton) if kernel.triton else {}),
        "block_is_fixed": kernel.fixes_block,
        "register_shares": shares_by_warpgroup(kernel, launches),
        "tensor_memory": vars(kernel.tensor_memory) if kernel.tensor_memory else None,
        "bounds": vars(kernel.bounds),
        "callee_spills": [vars(each) for each in kernel.callee_spills],
        "stack_levels": [vars(each) for each in kernel.call_stack.levels] if kernel.call_stack else [],
        "max_stack_bytes": kernel.call_stack.most_bytes if kernel.call_stack else kernel.reserved_stack_bytes,
    }


def _of_triton(kernel: Kernel, variant: TritonVariant) -> Json:
    kinds = {each.kind for each in kernel.caveats}
    return {
        "num_warps": variant.warps,
        "num_stages": variant.stages,
        "dynamic_shared_bytes": variant.shared_bytes,
        "cache_entry": variant.entry,
        "stale": True if CaveatKind.STALE_VARIANT in kinds else None if kinds else False,
    }


def _preview(preview: Preview) -> Json:
    return {
        **_picked(preview.template, _OF_A_TEMPLATE),
        "defaults": preview.has_defaults,
        "kernels": [_kernel(each, ()) for each in preview.kernels],
        "failures": [{"name": name, "failure": cause} for name, cause in preview.failures],
    }


def _launch(launch: Launch) -> Json:
    names = "arch block blocks_per_sm grid block_dim grid_dim dynamic_shared_bytes failure mangled_name"
    names += " may_fail assumed works_for"
    return {
        "kernel": launch.kernel,
        **_picked(launch.location, ("path", "line", "column")),
        **_picked(launch, names.split()),
        "occupancy": 0.0 if launch.failure else launch.occupancy.occupancy if launch.occupancy else None,
    }


def _access(access: Access) -> Json:
    names = """arch space operation ratio assumes mangled_name unknown width requests actual ideal waste_share
        matters block_is_guessed stride_parameters array"""
    return {
        "kernel": access.kernel,
        **_picked(access.location, ("path", "line")),
        **_picked(access, names.split()),
        "block_dim": access.block,
        "sample": asdict(access.sample) if access.sample else None,
    }


def finding_json(finding: Finding) -> Json:
    place = ("path", "line", "column")
    return {
        **_picked(finding, ("code", "severity")),
        **_picked(finding.location, place),
        **_picked(finding, ("message", "details", "arch", "archs")),
        "related": [{**_picked(each.location, place), "message": each.message} for each in finding.related],
    }
