"""Finds the kernel instances that a command means by a name or a line."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from warpgauge.checks.places import signature_of
from warpgauge.engine.analysis import Analysis, require_figures
from warpgauge.model import Kernel, WarpgaugeError
from warpgauge.source.text import Lines


def first_analysis(series: Iterable[Analysis], with_launches: bool) -> Analysis:
    """The first analysis that has what is needed, so that only the hints' architecture is compiled."""
    for analysis in series:
        if analysis.report.explained or not with_launches:
            break
    require_figures(analysis.report)
    return analysis


def instances_named(kernels: Sequence[Kernel], name: str) -> list[Kernel]:
    """The instances of one kernel. `name` may leave out the namespace, template arguments or parameters."""
    wanted = tight(name)

    def spellings(kernel: Kernel) -> set[str]:
        whole = map(tight, (kernel.name, kernel.signature, kernel.name.partition("<")[0]))
        return {kernel.mangled_name, *(f"::{each}" for each in whole)}

    found = [k for k in kernels if any(s == wanted or s.endswith(f"::{wanted}") for s in spellings(k))]
    if not found:
        raise WarpgaugeError(f"there is no kernel {name}; the file has {listed(kernels) or 'none'}")
    if len({(kernel.path, kernel.line) for kernel in found}) > 1:
        raise WarpgaugeError(f"{name} could be any of {listed(found)}; give one of those")
    return found


def instances_at(kernels: Sequence[Kernel], path: str, text: str, line: int) -> list[Kernel]:
    lines = Lines(text)

    def takes_in_line(kernel: Kernel) -> bool:
        if not (signature := signature_of(kernel, text)):
            return kernel.line == line
        return lines.line_of(signature.span.start) <= line <= lines.line_of(signature.body.end - 1)

    if found := [kernel for kernel in kernels if kernel.path == path and takes_in_line(kernel)]:
        return found
    raise WarpgaugeError("put the cursor in a kernel; a template needs an instance")


def most_demanding(instances: Iterable[Kernel]) -> Kernel:
    """The instance with the most spills, then the most registers. The hover describes this instance."""
    return max(instances, key=lambda each: (each.spill_store_bytes or 0, each.registers))


def tight(name: str) -> str:
    return "".join(name.split())


def listed(kernels: Sequence[Kernel]) -> str:
    return "; ".join(kernel.signature[:120] for kernel in kernels[:8]) + ("; …" if kernels[8:] else "")
