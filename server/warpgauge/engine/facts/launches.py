"""The launches of a build, and what else their check may ask."""

from __future__ import annotations

import os
import re
from dataclasses import replace

from warpgauge.engine.analysis import Analysis
from warpgauge.engine.artifact import Build
from warpgauge.model import Kernel
from warpgauge.model.facts import HostCalls
from warpgauge.ptx.device_calls import device_calls
from warpgauge.source.launches import may_launch
from warpgauge.source.signatures import signatures
from warpgauge.toolchain.options import Option


def launch_calls(analysis: Analysis, build: Build) -> HostCalls:
    first = analysis.builds[0]
    if not any(may_launch(analysis.text_of(path)) for path in first.compiled.files):
        return HostCalls()
    calls = analysis.builder.host_pass.calls(first.unit)
    if not any(entry.launches_kernels for entry in build.entries):
        return calls
    kernels = {entry.mangled_name: entry.name.signature for entry in build.entries}
    on_device = device_calls(build.module, kernels, build.compiled.files.__contains__)
    return replace(calls, launches=(*calls.launches, *on_device))


def configured_in(analysis: Analysis, kernel: Kernel) -> str | None:
    """A file of the project, outside this compile, that may set the kernel's attributes."""
    name = re.compile(rf"\b{re.escape(kernel.name.partition('<')[0].rpartition('::')[2])}\b")
    for path in sorted(
        set(analysis.builder.sources(analysis.snapshot.path)) - analysis.builds[0].compiled.files
    ):
        text = analysis.text_of(path)
        if (
            "FuncSetAttribute" in text
            and name.search(text)
            and not any(name.fullmatch(s.name) for s in signatures(text))
        ):
            return os.path.basename(path)
    return None


def without_debug(analysis: Analysis, build: Build, kernel: Kernel) -> Kernel | None:
    options = tuple(option for option in build.recipe.options if option != Option("G"))
    release = analysis.builder.build(
        replace(build.recipe, options=options), build.unit.target, build.unit.texts
    )
    return next((each for each in release.kernels() if each.signature == kernel.signature), None)
