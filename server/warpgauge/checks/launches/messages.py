"""What a finding says about a refused launch."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import replace

from warpgauge.checks.check import Check, Subject
from warpgauge.checks.launches.limits import WRONG_EVERYWHERE
from warpgauge.checks.launches.verdicts import RefusedLaunch
from warpgauge.checks.places import code_location, name_location
from warpgauge.model import Compilation, Finding, Kernel, LaunchCause, Location, Related
from warpgauge.model.embedded import Library
from warpgauge.model.facts import LaunchCall, LaunchForm
from warpgauge.occupancy.calculator import Footprint
from warpgauge.source.libraries import is_of_kernel_library

_ERRORS = {
    LaunchCause.REGISTERS: "cudaErrorLaunchOutOfResources",
    LaunchCause.CLUSTER_SIZE: "cudaErrorInvalidClusterSize",
    LaunchCause.CLUSTER_GRID: "cudaErrorInvalidClusterSize",
    LaunchCause.COOPERATIVE_GRID: "cudaErrorCooperativeLaunchTooLarge",
    LaunchCause.STACK_RESERVATION: "cudaErrorMemoryAllocation",
}
_DRIVER_ERRORS = {"cudaErrorMemoryAllocation": "CUDA_ERROR_OUT_OF_MEMORY"}  # others differ in spelling only
_OPT_INS = {
    Library.PYCUDA: "call its set_attribute(function_attribute.MAX_DYNAMIC_SHARED_SIZE_BYTES, {})",
    Library.CUPY: "set its max_dynamic_shared_size_bytes = {}",
    Library.COMPILE_KERNEL: "call its set_shared_memory_config({})",
}
# CUDA accepts these launches, and the kernel fails as it runs.
_LATER = {
    LaunchCause.GRID_SYNC: "CUDA returns cudaErrorLaunchFailure at the next synchronisation.",
    LaunchCause.SETMAXNREG: "CUDA returns no error: setmaxnreg.inc waits for ever, and the kernel hangs.",
}


def _sentences(refused: RefusedLaunch, compilation: Compilation) -> Iterator[str]:
    """The message, then its details."""
    call, kernel, refusal = refused.call, refused.kernel, refused.refusal
    where = "" if refusal.cause in WRONG_EVERYWHERE else f" on {compilation.arch}"
    verb = "may not" if refused.uncertainty or refused.is_one_of_several else "cannot"
    action = "finish" if refusal.cause in _LATER else "launch"
    fix, details = refusal.fix, list(refusal.details)
    if call.form == LaunchForm.PYTHON and compilation.library and refusal.needs_attribute:
        opt_in = _OPT_INS.get(compilation.library, "set the kernel's MAX_DYNAMIC_SHARED_SIZE_BYTES to {}")
        in_cpp = re.compile(r"call cudaFuncSetAttribute\(.*SharedMemorySize, (\d+)\)")
        details = [in_cpp.sub(lambda m: opt_in.format(m[1]), each) for each in details]
        fix = fix.replace(" with cudaFuncSetAttribute", "")
    if kernel and refusal.cause == LaunchCause.THREADS and kernel.max_block < (refusal.limit or 0):
        fix = f"Use at most {kernel.max_block}, which this kernel takes on {kernel.arch}."
    subject = f"`{kernel.label}`" if kernel else "This kernel"
    asked = f" with {refusal.asked}" if refusal.asked else ""
    yield f"{subject} {verb} {action}{asked}{where}: {refusal.reason}. {fix}"
    yield from details
    yield from _provenance(refused)
    if kernel and refusal.cause == LaunchCause.REGISTERS and compilation.debug:
        yield _about_debug(call, refused.without_debug)
    yield _LATER.get(refusal.cause) or f"CUDA returns {_error_name(refusal.cause, call, compilation)}."
    if refused.uncertainty:
        yield f"This is not certain, as {refused.uncertainty}."


def _about_debug(call: LaunchCall, release: Kernel | None) -> str:
    x, y, z = (each or 1 for each in call.block)
    if release and Footprint.of(release).registers_fit(x * y * z):
        return f"Only the debug build (-G) fails: without it, {release.registers} registers fit."
    return "This is a debug build (-G)" + (", but it fails without that too." if release else ".")


def _error_name(cause: LaunchCause, call: LaunchCall, compilation: Compilation) -> str:
    """The error that CUDA returns, as measured with CUDA 12.9 and 13.0: see tests/gpu/launches.cu."""
    is_old_runtime = int(compilation.compiler.partition(".")[0]) < 13
    if call.on_device or (is_old_runtime and cause in WRONG_EVERYWHERE and call.form == LaunchForm.RUNTIME):
        return "cudaErrorInvalidConfiguration"
    if call.cooperative and cause == LaunchCause.REGISTERS:
        cause = LaunchCause.COOPERATIVE_GRID
    name = _ERRORS.get(cause, "cudaErrorInvalidValue")
    if call.form in (LaunchForm.DRIVER, LaunchForm.DRIVER_GRAPH_NODE, LaunchForm.PYTHON):
        return _DRIVER_ERRORS.get(name) or re.sub(r"(?=[A-Z])", "_", name).upper()
    return name


def shown_at(refused: RefusedLaunch, subject: Subject) -> Location:
    """Nobody edits a library's launch, so its refusal stands on the user's call."""
    path = subject.report.path
    calls = [each for each in refused.via if each.path == path]
    if refused.place.path == path or not calls or not is_of_kernel_library(refused.place.path):
        return refused.place
    return code_location(min(calls, key=lambda each: each.line), subject.text_of(path))


def refusal_finding(check: Check, refused: RefusedLaunch, subject: Subject) -> Finding:
    kernel, compilation = refused.kernel, subject.compilation
    related = [Related(name_location(kernel, subject.text_of(kernel.path)), "the kernel")] if kernel else []
    listed = (
        kernel if kernel and any(k.mangled_name == kernel.mangled_name for k in subject.kernels) else None
    )
    place = shown_at(refused, subject)
    related += [Related(refused.place, "the launch")] if place != refused.place else []
    message, *details = _sentences(refused, compilation)
    finding = check.finding(place, message, listed, related, details)
    return replace(finding, arch=compilation.arch)


def _provenance(refused: RefusedLaunch) -> Iterator[str]:
    if refused.origins:
        yield f"The value comes from {' and '.join(refused.origins)}."
    if refused.circumstances:
        yield f"That happens when {' and '.join(refused.circumstances)}."
    elif refused.is_one_of_several and not refused.origins and not refused.assumed:
        yield "That is one of the values that the code chooses from."
    for each in refused.assumed:
        yield f"This assumes {each.text}, as line {each.line} says."
    if refused.call.caller:
        yield f"These are the values of its call from {refused.call.caller}."
