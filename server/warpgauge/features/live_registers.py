"""The stage that counts live registers on each line of the open file's kernels."""

from __future__ import annotations

from dataclasses import replace

from warpgauge.base.cache import digest
from warpgauge.checks.places import signature_of
from warpgauge.engine.analysis import Analysis
from warpgauge.engine.facts.machine_code import CountedInstructions, machine_code
from warpgauge.features.kernel_choice import most_demanding
from warpgauge.model import Kernel, LiveRegisters, Report
from warpgauge.source.statements import statement_lines


def count_live_registers(analysis: Analysis) -> Report:
    """For each signature, of the instance that the hover describes."""
    report, build, path = analysis.report, analysis.builds[0], analysis.snapshot.path
    if not analysis.settings.live_registers:
        return report
    by_line: dict[int | None, list[Kernel]] = {}
    for kernel in report.kernels:
        if (kernel.path, kernel.arch) == (path, report.arch):
            by_line.setdefault(kernel.line, []).append(kernel)
    kernels, text = list(map(most_demanding, by_line.values())), analysis.text_of(path)
    store, linked = analysis.builder.compiler.store, build.link and build.link.cubin
    key = ("live", path, digest(build.compiled.ptx, linked, text), build.plan.finish, build.plan.programs)
    if (live := store.get(key)) is None:
        code = machine_code(build, kernels, analysis.builder.job) if kernels else {}
        live = tuple(
            filter(None, (_of_kernel(kernel, code[kernel.mangled_name], text) for kernel in kernels))
        )
        store.put(key, live, {}, analysis.settings.cache_mb)
    return replace(report, live=live)


def _of_kernel(kernel: Kernel, code: CountedInstructions, text: str) -> LiveRegisters | None:
    """An inlined instruction counts on its own line, and on each call that led to it."""
    by_line: dict[int, int] = {}
    peak, peak_line = 0, None
    for instruction, count in code:
        lines = [place.line for place in instruction.places if place.path == kernel.path]
        for line in lines:
            by_line[line] = max(by_line.get(line, 0), count or 0)
        if count and count > peak:
            peak, peak_line = count, lines[0] if lines else None
    if not peak:
        return None
    signature = signature_of(kernel, text)
    statements = statement_lines(text, signature.body) if signature else ()
    without_code = tuple(lines[0] for lines in statements if by_line.keys().isdisjoint(lines))
    counts = tuple((line, count) for line, count in sorted(by_line.items()) if count)
    return LiveRegisters(kernel.mangled_name, counts, without_code, peak, peak_line)
