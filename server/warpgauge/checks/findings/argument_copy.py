"""argument-copy: a kernel's parameter that each thread copies to local memory."""

from __future__ import annotations

import re
from collections.abc import Iterator

from warpgauge.checks.check import Check, Subject, TextOf
from warpgauge.checks.local_objects import is_argument_copy, objects_by_size, parameter_of
from warpgauge.checks.places import code_location, name_location, signature_of, with_siblings
from warpgauge.model import Code, Edit, Finding, Kernel, Proposal, ProposalKind, Related, Report, Severity
from warpgauge.model.facts import LocalObject, LocalUse
from warpgauge.occupancy.architectures import arch_number
from warpgauge.source.text import Lines, code_only

_FIRST_WITH_GRID_CONSTANT = 70


def run(subject: Subject) -> Iterator[Finding]:
    for kernel, each in objects_by_size(subject):
        if is_argument_copy(kernel, each, subject.text_of):
            yield _finding(kernel, each, subject.text_of)


def _finding(kernel: Kernel, copy: LocalObject, text_of: TextOf) -> Finding:
    text = text_of(kernel.path)
    number = copy.parameter or 0
    place, name = name_location(kernel, text), f"parameter {number + 1}"
    if parameter := parameter_of(kernel, number, text):
        place = Lines(text).location(kernel.path, parameter.span)
        name = f"`{parameter.name}`" if parameter.name else name
    if copy.is_written:
        cause, fix = "the kernel changes it", "Leave it unchanged, and declare it const __grid_constant__."
    else:
        cause = f"its address goes to `{copy.passed_to}`" if copy.passed_to else "its address is taken"
        fix = "Declare it const __grid_constant__."
    if arch_number(kernel.arch) < _FIRST_WITH_GRID_CONSTANT:
        fix = "Pass a pointer to device memory, or from sm_70 on use __grid_constant__."
    message = f"Each thread copies {name} to {copy.size_bytes:,} bytes of local memory. {fix}"
    related = (
        Related(code_location(each, text_of(each.path)), "the copy is indexed here")
        for each in copy.indexed_at[:4]
    )
    return CHECK.finding(
        place, message, kernel, related, [f"`{kernel.label}` needs the copy because {cause}."]
    )


def _grid_constant(finding: Finding, kernel: Kernel, report: Report, text_of: TextOf) -> Iterator[Proposal]:
    """Proposes __grid_constant__.

    The compiler refuses this edit if the kernel changes the parameter, or if another declaration differs.
    """
    text = text_of(kernel.path)
    signature, code = signature_of(kernel, text), code_only(text)
    offset = Lines(text).span(finding.location.line).start + finding.location.column - 1
    parameter = next((p for p in signature.parameters if p.span.holds(offset)), None) if signature else None
    if not signature or not parameter or "const_cast" in signature.body.of(code):
        return
    oldest = min(arch_number(each.arch) for each in report.compilations)
    outermost = re.sub(r"<.*>", "", parameter.span.of(code), flags=re.DOTALL)
    if oldest >= _FIRST_WITH_GRID_CONSTANT and not re.search(r"[*&]", outermost):
        words = "__grid_constant__ " if re.search(r"\bconst\b", outermost) else "__grid_constant__ const "
        edit = Edit(parameter.span.start, parameter.span.start, words)
        title = f"Declare {parameter.name} {words.strip()}"
        yield Proposal(ProposalKind.FIX, title, kernel.path, (edit,), with_siblings(kernel, report.kernels))


CHECK = Check(
    Code.ARGUMENT_COPY,
    Severity.INFORMATION,
    "Each thread copies a parameter to local memory",
    run,
    needs=(LocalUse,),
    fixes=_grid_constant,
)
