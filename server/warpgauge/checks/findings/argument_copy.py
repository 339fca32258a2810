"""argument-copy: a kernel's parameter that each thread copies to local memory."""

from __future__ import annotations

from collections.abc import Callable

from warpgauge.checks.places import code_location, name_location, signature_of
from warpgauge.model import Code, Finding, Kernel, Related, Severity
from warpgauge.model.facts import LocalObject
from warpgauge.occupancy.architectures import arch_number
from warpgauge.source.text import Lines

_FIRST_WITH_GRID_CONSTANT = 70


def argument_copy(kernel: Kernel, copy: LocalObject, text_of: Callable[[str], str]) -> Finding | None:
    """None where the parameter is __grid_constant__, so that the copy is one that the code asks for."""
    text = text_of(kernel.path)
    signature, number = signature_of(kernel, text), copy.parameter or 0
    place, subject = name_location(kernel, text), f"parameter {number + 1}"
    if signature and signature.parameters:
        parameter = signature.parameters[min(number, len(signature.parameters) - 1)]  # the last may be a pack
        if "__grid_constant__" in parameter.span.of(text):
            return None
        place, subject = Lines(text).location(kernel.path, parameter.span), parameter.name or subject
    if copy.is_written:
        cause, mend = "the kernel changes it", "Leave it unchanged, and declare it const __grid_constant__"
    else:
        cause = f"its address goes to {copy.passed_to}" if copy.passed_to else "its address is taken"
        mend = "Declare it const __grid_constant__"
    if arch_number(kernel.arch) < _FIRST_WITH_GRID_CONSTANT:
        mend = "Pass a pointer to device memory, or from sm_70 on use __grid_constant__,"
    message = (
        f"Each thread of {kernel.name} copies {subject} to {copy.size_bytes:,} bytes of local memory, "
        "because "
        f"{cause}. {mend} to avoid the copy."
    )
    related = (
        Related(code_location(each, text_of(each.path)), "the copy is indexed here")
        for each in copy.indexed_at[:4]
    )
    return Finding(
        Code.ARGUMENT_COPY,
        Severity.INFORMATION,
        place,
        message,
        tuple(related),
        kernel.mangled_name,
        kernel.arch,
    )
