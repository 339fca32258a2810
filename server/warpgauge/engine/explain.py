"""The stage after the figures: launches, and the findings that need more than the compiler's totals."""

from __future__ import annotations

import logging
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cache, partial
from typing import TypeVar

from warpgauge.base.jobs import Cancelled
from warpgauge.checks.findings.argument_copy import argument_copy
from warpgauge.checks.findings.bounds_ignored import bounds_ignored
from warpgauge.checks.findings.launch_will_fail import Surroundings, judged_launches
from warpgauge.checks.findings.local_array import local_array
from warpgauge.checks.findings.register_spill import register_spills, worst_spills
from warpgauge.engine.analysis import Analysis
from warpgauge.engine.artifact import Build
from warpgauge.engine.facts.launches import configured_in, launch_calls, without_debug
from warpgauge.engine.facts.local_memory import local_use
from warpgauge.model import Finding, Kernel, Report
from warpgauge.model.facts import HostCalls, LocalUse

log = logging.getLogger(__name__)
Facts = TypeVar("Facts")


def explain(analysis: Analysis, index: int) -> Report:
    """The report, with the launches and findings of `analysis.builds[index]` added."""
    report, build, builder = analysis.report, analysis.builds[index], analysis.builder
    if build.failed:
        return report
    compilation, text_of = report.compilations[index], cache(analysis.text_of)
    kernels = [kernel for kernel in report.kernels if kernel.arch == compilation.arch]

    spilling = [instances[0].mangled_name for instances in worst_spills(kernels)]
    memory = (
        _tried("causes of local memory", build, lambda: local_use(build, builder, spilling)) or LocalUse()
    )
    findings = [
        *register_spills(kernels, compilation, memory.spill_lines, text_of),
        *_objects(memory, kernels, text_of),
    ]
    remarks = {entry.mangled_name: entry.usage.remarks for entry in build.entries}
    for kernel in kernels:
        if own := remarks[kernel.mangled_name]:
            code = build.module.with_callees(build.module.functions[kernel.mangled_name])
            sets_registers = any("setmaxnreg" in function.body for function in code)
            findings += bounds_ignored(kernel, own, sets_registers, text_of(kernel.path))

    calls = _tried("launches", build, lambda: launch_calls(analysis, build)) or HostCalls()
    surroundings = Surroundings(
        compilation,
        text_of,
        cache(partial(configured_in, analysis)),
        cache(partial(without_debug, analysis, build)),
    )
    launches, failures = judged_launches(calls, kernels, surroundings)
    return replace(
        report,
        launches=(*report.launches, *launches),
        diagnostics=(*report.diagnostics, *findings, *failures),
    )


def _objects(memory: LocalUse, kernels: list[Kernel], text_of: Callable[[str], str]) -> Iterator[Finding]:
    """The largest first, since only the first finding in a place is shown."""
    pairs = [(kernel, each) for kernel in kernels for each in memory.objects.get(kernel.mangled_name, ())]
    for kernel, each in sorted(pairs, key=lambda pair: -pair[1].size_bytes):
        if each.parameter is not None and (copy := argument_copy(kernel, each, text_of)):
            yield copy
        elif each.indexed_at:
            yield local_array(kernel, each, text_of)


def _tried(what: str, build: Build, find: Callable[[], Facts]) -> Facts | None:
    """A part that fails costs only what it would have added."""
    try:
        return find()
    except Cancelled:
        raise
    except Exception:
        log.exception("the %s of %s could not be found", what, build.unit.path)
        return None
