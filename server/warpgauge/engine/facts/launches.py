"""The launches of a file, each with its verdict."""

from __future__ import annotations

import re
from collections.abc import Callable
from dataclasses import replace

from warpgauge.checks.check import TextOf
from warpgauge.checks.launches.verdicts import LaunchVerdicts, RefusedLaunch, judged_launches
from warpgauge.engine.artifact import Artifact
from warpgauge.engine.device_code import DeviceCode
from warpgauge.model import Kernel, LaunchCause
from warpgauge.model.facts import HostCalls
from warpgauge.ptx.device_calls import device_calls
from warpgauge.source.text import Lines
from warpgauge.toolchain.options import is_debug


def launch_verdicts(
    code: DeviceCode | None,
    calls: HostCalls,
    text_of: TextOf,
    file_that_configures: Callable[[frozenset[str], str], str | None],
    without_debug: Callable[[DeviceCode], DeviceCode],
) -> LaunchVerdicts:
    """The last two are slow, and are called only for a launch that fails."""
    if not code:
        return LaunchVerdicts()
    if any(entry.launches_kernels for entry in code.entries):
        kernels = {entry.mangled_name: entry.name.signature for entry in code.entries}
        on_device = device_calls(code.module, kernels, code.compiled.files.__contains__)
        calls = replace(calls, launches=(*calls.launches, *on_device))

    def configured_in(kernel: Kernel) -> str | None:
        return file_that_configures(code.compiled.files, kernel.name)

    verdicts = judged_launches(calls, code.kernels, code.arch, text_of, configured_in)
    if not is_debug(code.unit.options) or not any(map(_lacks_registers, verdicts.refused)):
        return verdicts
    by_signature = {kernel.signature: kernel for kernel in without_debug(code).kernels}
    refused = (
        replace(each, without_debug=by_signature.get(each.kernel.signature)) if each.kernel else each
        for each in verdicts.refused
    )
    return replace(verdicts, refused=tuple(refused))


def of_its_kernels(verdicts: LaunchVerdicts, artifact: Artifact, text_of: TextOf) -> LaunchVerdicts:
    """Without the launches of kernels that were left out. One of an unknown instance goes by its name."""
    if not artifact.code or len(artifact.kernels) == len(artifact.code.kernels):
        return verdicts
    mangled = {kernel.mangled_name for kernel in artifact.kernels}
    names = {kernel.name.partition("<")[0].rpartition("::")[2] for kernel in artifact.kernels}

    def is_wanted(refused: RefusedLaunch) -> bool:
        if refused.kernel:
            return refused.kernel.mangled_name in mangled
        line = Lines(text_of(refused.place.path))[refused.place.line]
        return not names.isdisjoint(re.findall(r"\w+", line))

    launches = tuple(each for each in verdicts.launches if each.mangled_name in mangled)
    return LaunchVerdicts(launches, tuple(filter(is_wanted, verdicts.refused)))


def _lacks_registers(refused: RefusedLaunch) -> bool:
    return refused.refusal.cause == LaunchCause.REGISTERS
