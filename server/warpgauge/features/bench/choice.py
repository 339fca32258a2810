"""Which kernel a benchmark runs."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress

from warpgauge.engine.analysis import Analysis, require_figures
from warpgauge.features.bench.language.comment import BenchSpec
from warpgauge.features.bench.plan import BenchPlan, written_spec
from warpgauge.features.kernel_choice import instances_at, instances_named, listed
from warpgauge.features.kernel_patterns import tight
from warpgauge.gpu.devices import local_gpu
from warpgauge.model import Kernel, WarpgaugeError
from warpgauge.occupancy.architectures import base_arch


def kernel_named(analysis: Analysis, name: str, options: BenchSpec) -> Kernel:
    return _instance(analysis, instances_named(_candidates(analysis), name), options)


def kernel_at(analysis: Analysis, line: int) -> Kernel:
    path = analysis.snapshot.path
    found = instances_at(_candidates(analysis), path, analysis.text_of(path), line)
    return _instance(analysis, found, BenchSpec())


def _candidates(analysis: Analysis) -> list[Kernel]:
    """The kernels for the local GPU's architecture if the file was compiled for it, else for the hints'."""
    require_figures(report := analysis.report)
    gpu = local_gpu(analysis.settings.gpu)
    arch = next((k.arch for k in report.kernels if gpu and base_arch(k.arch) == gpu.arch), report.arch)
    return [kernel for kernel in report.kernels if kernel.arch == arch]


def _instance(analysis: Analysis, instances: Sequence[Kernel], options: BenchSpec) -> Kernel:
    """The instance that the benchmark comment names, else the first that the arguments fit."""
    text = analysis.text_of(instances[0].path)
    spec = written_spec(instances[0], text)
    if len(instances) > 1 and spec and spec.instance:
        if named := [k for k in instances if tight(k.name).endswith(f"<{tight(spec.instance)}>")]:
            return named[0]
        raise WarpgaugeError(f"instance({spec.instance}) is none of {listed(instances)}")
    for kernel in instances:
        with suppress(WarpgaugeError):
            return BenchPlan.of(analysis.code_with(kernel), kernel, text, options).kernel
    return instances[0]
