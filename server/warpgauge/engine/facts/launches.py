"""The launches of a file, each with its verdict."""

from __future__ import annotations

import os
import re
from dataclasses import replace
from functools import cache

from warpgauge.checks.check import TextOf
from warpgauge.checks.launches.verdicts import LaunchVerdicts, RefusedLaunch, judged_launches
from warpgauge.engine.artifact import Artifact
from warpgauge.engine.backends.backend import Backend, Mode, Request
from warpgauge.model import Kernel, LaunchCause
from warpgauge.ptx.device_calls import device_calls
from warpgauge.source.signatures import signatures


def launch_verdicts(
    artifact: Artifact, backend: Backend, request: Request, text_of: TextOf
) -> LaunchVerdicts:
    if not (code := artifact.code):
        return LaunchVerdicts()
    calls = artifact.host_calls()
    if any(entry.launches_kernels for entry in code.entries):
        kernels = {entry.mangled_name: entry.name.signature for entry in code.entries}
        on_device = device_calls(code.module, kernels, code.compiled.files.__contains__)
        calls = replace(calls, launches=(*calls.launches, *on_device))

    @cache
    def configured_in(kernel: Kernel) -> str | None:
        return _file_that_configures(
            kernel, set(request.project.sources(request.unit.path)) - code.compiled.files, text_of
        )

    verdicts = judged_launches(calls, artifact.kernels, code.arch, text_of, configured_in)
    if not artifact.compilation.debug or not any(map(_lacks_registers, verdicts.refused)):
        return verdicts
    release = backend.recompiled(replace(request, mode=Mode()), code, without_debug=True)
    by_signature = {kernel.signature: kernel for kernel in release.kernels}
    refused = (
        replace(each, without_debug=by_signature.get(each.kernel.signature)) if each.kernel else each
        for each in verdicts.refused
    )
    return replace(verdicts, refused=tuple(refused))


def _lacks_registers(refused: RefusedLaunch) -> bool:
    return refused.refusal.cause == LaunchCause.REGISTERS


def _file_that_configures(kernel: Kernel, paths: set[str], text_of: TextOf) -> str | None:
    """The name of a file that may set the kernel's attributes and defines no kernel of the same name."""
    name = re.compile(rf"\b{re.escape(kernel.name.partition('<')[0].rpartition('::')[2])}\b")
    for path in sorted(paths):
        text = text_of(path)
        if (
            "FuncSetAttribute" in text
            and name.search(text)
            and not any(name.fullmatch(s.name) for s in signatures(text))
        ):
            return os.path.basename(path)
    return None
