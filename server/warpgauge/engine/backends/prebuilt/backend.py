"""The figures of what is already built: PTX, cubins, fatbins, objects, libraries and executables."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path

from warpgauge.base.files import text_or_nothing
from warpgauge.base.jobs import Job
from warpgauge.base.scratch import scratch
from warpgauge.binary.containers import EmbeddedCode, extracted, is_ptx
from warpgauge.checks.findings.over_budget import over_budget
from warpgauge.checks.findings.register_spill import worst_spills
from warpgauge.checks.places import name_location
from warpgauge.checks.policy import shown
from warpgauge.engine.backends.prebuilt.cubins import cubin_figures
from warpgauge.engine.backends.prebuilt.ptx import ptx_figures
from warpgauge.model import (
    Accuracy,
    Code,
    Compilation,
    Finding,
    Kernel,
    Report,
    Severity,
    Snapshot,
    WarpgaugeError,
)
from warpgauge.occupancy.architectures import arch_name, arch_number, base_arch
from warpgauge.project.project import Project

Figures = tuple[Compilation, list[Kernel]]
_JUST_IN_TIME = "the driver compiles this PTX when it is loaded, and may do so differently"


def read_built(snapshot: Snapshot, job: Job) -> Report:
    """The job takes on the project's settings."""
    project, path = Project(snapshot), snapshot.path
    settings = job.settings = project.settings
    asked = list(dict.fromkeys(map(arch_name, settings.arch)))
    if is_ptx(path):
        found = [ptx_figures(snapshot, Path(path), arch, job) for arch in asked or [""]]
    else:
        with scratch() as folder:
            found = list(_embedded(snapshot, extracted(path, folder, job), asked, job))
    compilations = {compilation.arch: compilation for compilation, _ in reversed(found)}
    report = Report(
        path,
        tuple(sorted(compilations.values(), key=lambda each: arch_number(each.arch), reverse=True)),
        tuple(dict.fromkeys(kernel for _, kernels in found for kernel in kernels)),
        explained=True,
    )
    text_of = cache(text_or_nothing)
    spills = [
        Finding(
            Code.REGISTER_SPILL,
            Severity.WARNING,
            name_location(kernel, text_of(kernel.path)),
            f"{kernel.name} spills {kernel.spill_store_bytes} bytes to local memory on {kernel.arch}, "
            f"and loads {kernel.spill_load_bytes} back. It has {kernel.registers} registers.",
            kernel=kernel.mangled_name,
            arch=kernel.arch,
        )
        for group in worst_spills(report.kernels)
        for kernel in (group[:1] if group[0].line else group)
    ]
    findings = [*project.problems, *spills, *over_budget(report, settings.budgets, text_of)]
    # Kernels without lines all stand in one place, where `shown` would keep only one.
    kept = (each for finding in findings for each in shown([finding], settings.severity, text_of))
    return replace(report, diagnostics=tuple(kept))


def _embedded(
    snapshot: Snapshot, parts: Sequence[EmbeddedCode], asked: Sequence[str], job: Job
) -> Iterator[Figures]:
    """PTX is assembled only for an architecture that has no machine code."""
    cubins, modules = [part for part in parts if not part.is_ptx], [part for part in parts if part.is_ptx]
    for arch in asked or dict.fromkeys(part.arch for part in cubins or modules):
        own = [part for part in cubins if part.arch == arch] or [
            part for part in cubins if asked and base_arch(part.arch) == base_arch(arch)
        ]
        older = [part for part in modules if arch_number(part.arch) <= arch_number(arch)]
        if not own and not older:
            held = ", ".join(dict.fromkeys(part.arch for part in parts))
            raise WarpgaugeError(f"{snapshot.path} holds no code for {arch}, only for {held}")
        for part in own:
            try:
                yield cubin_figures(snapshot.path, part, job)
            except WarpgaugeError as error:
                raise WarpgaugeError(f"{snapshot.path}: {error}") from error
        newest = max((arch_number(part.arch) for part in older), default=0)
        for part in () if own else (part for part in older if arch_number(part.arch) == newest):
            compilation, kernels = ptx_figures(snapshot, part.path, arch, job)
            yield (
                compilation,
                [replace(k, accuracy=Accuracy.APPROXIMATE, caveat=_JUST_IN_TIME) for k in kernels],
            )
