"""The launches of a build. The host's are the same for every architecture and through most edits."""

from __future__ import annotations

import logging
import os
import re
import time
from dataclasses import replace

from warpgauge.engine.analysis import Analysis
from warpgauge.engine.build import Build
from warpgauge.facts import HostCalls
from warpgauge.model import Kernel, WarpgaugeError
from warpgauge.source.directives import keyword_of
from warpgauge.source.launches import may_launch
from warpgauge.source.signatures import signatures
from warpgauge.source.text import DIRECTIVE, blanked, without_comments
from warpgauge.toolchain.assembler import CompileFailure
from warpgauge.toolchain.compiler import Compiler
from warpgauge.toolchain.device_calls import device_calls
from warpgauge.toolchain.files import stamps
from warpgauge.toolchain.options import Option
from warpgauge.toolchain.process import Job
from warpgauge.toolchain.relocation import Numbering, code_lines
from warpgauge.toolchain.staging import stage
from warpgauge.toolchain.unit import Unit

log = logging.getLogger(__name__)


def launch_calls(analysis: Analysis, build: Build) -> HostCalls:
    first, builder = analysis.builds[0], analysis.builder
    if not any(may_launch(analysis.text_of(path)) for path in first.compiled.files):
        return HostCalls()
    calls = host_calls_of(first.unit, builder.compiler, builder.job)
    if not any(entry.launches_kernels for entry in build.entries):
        return calls
    kernels = {entry.mangled_name: entry.name.signature for entry in build.entries}
    on_device = device_calls(build.module, kernels, build.compiled.files.__contains__)
    return replace(calls, launches=(*calls.launches, *on_device))


def host_calls_of(unit: Unit, compiler: Compiler, job: Job) -> HostCalls:
    """Remembered by the host code alone: comments, blank lines and the bodies of kernels do not count."""
    emptied = {path: _without_kernel_bodies(unit.texts[path]) for path in (unit.path, unit.focus)}
    unit = replace(unit, texts={**unit.texts, **emptied})
    plan, staged = compiler.plan(unit, job, "host"), stage(unit, cut=False)
    code, numbering = code_lines(staged.originals)
    key = (
        "host calls",
        plan.preprocess,
        plan.translate,
        plan.finish,
        plan.programs,
        plan.search_path,
        unit.missing_headers,
        code,
    )
    if known := compiler.store.get(key):
        return _moved(*known, numbering)  # type: ignore[call-arg]
    # Slow to import, and not needed when all is known.
    from warpgauge.toolchain.host_calls import host_calls

    started, read = time.time_ns(), staged.reached
    try:
        host_code = compiler.host_code(unit, job)
        read = host_code.files
        calls = host_calls(host_code, (unit.path, unit.focus), job)
    except (CompileFailure, WarpgaugeError) as error:
        log.warning("the launches of %s are not checked: %s", unit.path, error)
        return HostCalls()
    hoped_for = {
        os.path.join(folder, header) for folder in plan.system_folders for header in unit.missing_headers
    }
    made_from = stamps(read - staged.originals.keys() | staged.absent | hoped_for)
    if all(each is None or each[0] < started for each in made_from.values()):
        compiler.store.put(key, (calls, numbering), made_from, job.settings.cache_mb)
    return calls


def _without_kernel_bodies(text: str) -> str:
    code = without_comments(text)
    for signature in signatures(text):
        start, end = signature.body.start + 1, signature.body.end - 1
        if all(
            keyword_of(each) == "pragma" and "unroll" in each for each in DIRECTIVE.findall(code, start, end)
        ):
            code = code[:start] + blanked(code[start:end]) + code[end:]
    return code


def _moved(calls: HostCalls, old: Numbering, new: Numbering) -> HostCalls:
    lines = {(path, before): now for path in old for before, now in zip(old[path], new[path], strict=True)}
    places = [each.location for each in calls.launches]
    moved = [replace(place, line=lines.get((place.path, place.line), place.line)) for place in places]
    return replace(
        calls, launches=tuple(replace(c, location=p) for c, p in zip(calls.launches, moved, strict=True))
    )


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
