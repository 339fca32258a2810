"""The stage that counts live registers on each line of the open file's kernels."""

from __future__ import annotations

from warpgauge.base.cache import Cache
from warpgauge.base.jobs import Job
from warpgauge.checks.places import signature_of
from warpgauge.engine.device_code import DeviceCode
from warpgauge.engine.facts.machine_code import CountedInstructions, machine_code
from warpgauge.model import Kernel, LiveRegisters
from warpgauge.model.kernels import most_demanding
from warpgauge.source.scopes import statement_lines


def count_live_registers(
    code: DeviceCode, path: str, text: str, cache: Cache, job: Job
) -> tuple[LiveRegisters, ...]:
    """The counts for each kernel in the file at `path`; for a template, its most demanding instance."""
    by_line: dict[int | None, list[Kernel]] = {}
    for kernel in code.kernels:
        if kernel.path == path:
            by_line.setdefault(kernel.line, []).append(kernel)
    kernels = list(map(most_demanding, by_line.values()))
    listed = machine_code(code, kernels, cache, job) if kernels else {}
    return tuple(filter(None, (_of_kernel(kernel, listed[kernel.mangled_name], text) for kernel in kernels)))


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
