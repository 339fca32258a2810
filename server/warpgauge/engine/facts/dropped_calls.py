"""The calls that nvcc warned of and left out of the device code."""

from __future__ import annotations

from collections.abc import Callable

from warpgauge.engine.device_code import DeviceCode
from warpgauge.model.facts import DroppedCalls
from warpgauge.ptx.comparing import same_functions


def dropped_calls(
    code: DeviceCode | None, with_relaxed_constexpr: Callable[[DeviceCode], DeviceCode]
) -> DroppedCalls:
    """nvcc also warns of functions that no kernel calls. Only a compile that allows the calls can tell."""
    warnings = tuple(each for each in code.compiled.warnings if each.is_about_constexpr_call) if code else ()
    if not code or not warnings or not code.entries:
        return DroppedCalls()
    relaxed = with_relaxed_constexpr(code)
    if relaxed.failed or same_functions(relaxed.module, code.module):
        return DroppedCalls()
    return DroppedCalls(warnings, code.files)
