"""index-overflow: a 32-bit index wraps in the later blocks of a launch, or the later turns of a loop."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

from warpgauge.checks.check import Check, Phase, Subject, TextOf
from warpgauge.checks.hazards import witnesses
from warpgauge.checks.places import with_siblings
from warpgauge.model import Code, Finding, Kernel, Location, Proposal, ProposalKind, Report, Severity
from warpgauge.model.facts import Hazards
from warpgauge.model.hazards import Wrap
from warpgauge.source.edits.widening import widened
from warpgauge.source.units import is_opencl


@dataclass(frozen=True)
class _Overflow(Finding):
    product: Location | None = None


def run(subject: Subject) -> Iterator[Finding]:
    for witness in witnesses(subject, Wrap):
        wrap = witness.hazard
        where = f"from block {witness.block()} on" if any(wrap.block_index) else "in the first block"
        line = witness.line(wrap.other)
        fault = f"The 32-bit index of this {wrap.site.action} overflows {where}."
        message = f"{fault} Compute {f'the product on {line}' if wrap.factors else 'it'} in 64 bits."
        details = [
            f"The address of thread {witness.thread(wrap.site.thread)} is then gigabytes from the right one."
        ]
        if wrap.factors:
            left, right = wrap.factors
            details.insert(0, f"It is {left:,} × {right:,} = {left * right:,} there.")
        finding = witness.finding(CHECK, message, details, [(wrap.other, "this is computed in 32 bits")])
        yield _Overflow(**vars(finding), product=witness.place(wrap.other))


def _fixes(finding: Finding, kernel: Kernel, report: Report, text_of: TextOf) -> Iterator[Proposal]:
    if not isinstance(finding, _Overflow) or not (product := finding.product):
        return
    wide = "long" if is_opencl(product.path) else "long long"
    if edits := widened(text_of(product.path), product.line, finding.location.line, wide):
        instances = with_siblings(kernel, report.kernels)
        yield Proposal(
            ProposalKind.FIX, f"Compute the index as {wide}", product.path, tuple(edits), instances
        )


CHECK = Check(
    Code.INDEX_OVERFLOW,
    Severity.WARNING,
    "A 32-bit index overflows",
    run,
    needs=(Hazards,),
    fixes=_fixes,
    phase=Phase.SIMULATED,
)
