"""no-kernel-image: the program holds no code that a chosen GPU can run."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from warpgauge.checks.check import Check, Phase, Subject
from warpgauge.checks.places import name_location
from warpgauge.model import Code, Compilation, Finding, Kernel, Severity
from warpgauge.occupancy.compatibility import flag_that_adds


def run(subject: Subject) -> Iterator[Finding]:
    """One finding for a kernel, whatever the number of GPUs."""
    lacking: dict[tuple[object, bool], tuple[Kernel, list[Compilation]]] = {}
    for compilation in subject.report.compilations:
        if missing := compilation.missing_code:
            for kernel in missing.kernels:
                key = kernel.identity, missing.has_figures
                lacking.setdefault(key, (kernel, []))[1].append(compilation)
    for (_, has_figures), (kernel, compilations) in lacking.items():
        archs = tuple(dict.fromkeys(each.arch for each in compilations))
        place = name_location(kernel, subject.text_of(kernel.path))
        message, *details = _words(kernel, compilations)
        finding = replace(CHECK.finding(place, message, kernel, details=details), arch=archs[0], archs=archs)
        yield replace(finding, severity=Severity.WARNING) if has_figures else finding


def _words(kernel: Kernel, compilations: list[Compilation]) -> list[str]:
    gpus = dict.fromkeys(name for each in compilations for name in each.gpus or [each.arch])
    holder = "the file" if compilations[0].is_prebuilt else "the build"
    held = ", ".join(kernel.held_codes or compilations[0].built)
    flags = list(dict.fromkeys(flag_that_adds(each.arch) for each in compilations))
    fault = f"`{kernel.label}` cannot run on {', '.join(gpus)}: {holder} has no code that fits."
    has, adding = f"There is code only for {held}.", f"Add {' '.join(flags)}."
    if not flags[1:]:
        return [f"{fault} {adding}", has]
    return [
        f"{fault} Build for {', '.join(dict.fromkeys(each.arch for each in compilations))} too.",
        has,
        adding,
    ]


CHECK = Check(
    Code.NO_KERNEL_IMAGE,
    Severity.ERROR,
    "The build has no code that a chosen GPU can run",
    run,
    phase=Phase.CONCLUDED,
)
