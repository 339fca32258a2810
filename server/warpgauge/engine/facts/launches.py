"""The launches of a file, each with its verdict."""

from __future__ import annotations

import os
import re
from collections.abc import Callable
from dataclasses import replace
from functools import cache

from warpgauge.checks.check import TextOf
from warpgauge.checks.launches.verdicts import LaunchVerdicts, RefusedLaunch, judged_launches
from warpgauge.engine.device_code import DeviceCode
from warpgauge.model import Kernel, LaunchCause
from warpgauge.model.facts import HostCalls
from warpgauge.ptx.device_calls import device_calls
from warpgauge.source.signatures import signatures
from warpgauge.toolchain.options import is_debug


def launch_verdicts(
    code: DeviceCode | None,
    calls: HostCalls,
    text_of: TextOf,
    project_sources: Callable[[], list[str]],
    without_debug: Callable[[DeviceCode], DeviceCode],
) -> LaunchVerdicts:
    """The last two are slow, and are called only for a launch that fails."""
    if not code:
        return LaunchVerdicts()
    if any(entry.launches_kernels for entry in code.entries):
        kernels = {entry.mangled_name: entry.name.signature for entry in code.entries}
        on_device = device_calls(code.module, kernels, code.compiled.files.__contains__)
        calls = replace(calls, launches=(*calls.launches, *on_device))

    @cache
    def configured_in(kernel: Kernel) -> str | None:
        return _file_that_configures(kernel, set(project_sources()) - code.compiled.files, text_of)

    verdicts = judged_launches(calls, code.kernels, code.arch, text_of, configured_in)
    if not is_debug(code.unit.options) or not any(map(_lacks_registers, verdicts.refused)):
        return verdicts
    by_signature = {kernel.signature: kernel for kernel in without_debug(code).kernels}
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
