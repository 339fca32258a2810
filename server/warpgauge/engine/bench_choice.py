"""Which kernel a benchmark runs."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress

from warpgauge.checks.places import signature_of
from warpgauge.engine.analysis import Analysis
from warpgauge.engine.bench_plan import BenchPlan, build_of, written_spec
from warpgauge.engine.verify import require_figures
from warpgauge.gpu.devices import local_gpu
from warpgauge.model import Kernel, WarpgaugeError
from warpgauge.occupancy.architectures import base_arch
from warpgauge.source.bench_comment import BenchSpec
from warpgauge.source.text import Lines


def kernel_named(analysis: Analysis, name: str, options: BenchSpec) -> Kernel:
    """With or without its namespace, its template arguments or its parameters."""
    kernels, wanted = _candidates(analysis), _tight(name)

    def spellings(kernel: Kernel) -> set[str]:
        whole = map(_tight, (kernel.name, kernel.signature, kernel.name.partition("<")[0]))
        return {kernel.mangled_name, *(f"::{each}" for each in whole)}

    found = [k for k in kernels if any(s == wanted or s.endswith(f"::{wanted}") for s in spellings(k))]
    if not found:
        raise WarpgaugeError(f"there is no kernel {name}; the file has {_listed(kernels) or 'none'}")
    if len({(kernel.path, kernel.line) for kernel in found}) > 1:
        raise WarpgaugeError(f"{name} could be any of {_listed(found)}; give one of those")
    return _instance(analysis, found, options)


def kernel_at(analysis: Analysis, line: int) -> Kernel:
    path = analysis.snapshot.path
    text = analysis.text_of(path)
    lines = Lines(text)

    def takes_in_line(kernel: Kernel) -> bool:
        if not (signature := signature_of(kernel, text)):
            return kernel.line == line
        return lines.line_of(signature.span.start) <= line <= lines.line_of(signature.body.end - 1)

    if found := [kernel for kernel in _candidates(analysis) if kernel.path == path and takes_in_line(kernel)]:
        return _instance(analysis, found, BenchSpec())
    raise WarpgaugeError("put the cursor in a kernel; a template needs an instance")


def _candidates(analysis: Analysis) -> list[Kernel]:
    """Those of the GPU's architecture, if the file was compiled for it."""
    require_figures(report := analysis.report)
    gpu = local_gpu(analysis.settings.gpu)
    arch = next((k.arch for k in report.kernels if gpu and base_arch(k.arch) == gpu.arch), report.arch)
    return [kernel for kernel in report.kernels if kernel.arch == arch]


def _instance(analysis: Analysis, instances: Sequence[Kernel], options: BenchSpec) -> Kernel:
    """The one that the comment names, else the first that the arguments fit."""
    text = analysis.text_of(instances[0].path)
    spec = written_spec(instances[0], text)
    if len(instances) > 1 and spec and spec.instance:
        if named := [k for k in instances if _tight(k.name).endswith(f"<{_tight(spec.instance)}>")]:
            return named[0]
        raise WarpgaugeError(f"instance({spec.instance}) is none of {_listed(instances)}")
    for kernel in instances:
        with suppress(WarpgaugeError):
            return BenchPlan.of(build_of(analysis, kernel), kernel, text, options).kernel
    return instances[0]


def _tight(name: str) -> str:
    return "".join(name.split())


def _listed(kernels: Sequence[Kernel]) -> str:
    return "; ".join(kernel.signature[:120] for kernel in kernels[:8]) + ("; …" if kernels[8:] else "")
