"""misaligned-access: an address is no multiple of the access's width."""

from __future__ import annotations

from collections.abc import Iterator

from warpgauge.checks.check import Check, Phase, Subject
from warpgauge.checks.hazards import VERBS, Witness, of_one_cause, witnesses
from warpgauge.model import Code, Finding, Severity
from warpgauge.model.facts import Hazards
from warpgauge.model.hazards import Misaligned


def run(subject: Subject) -> Iterator[Finding]:
    def start_of(witness: Witness[Misaligned]) -> list[object]:
        cell = witness.hazard.cell
        return [(cell.storage, cell.array or cell.offset)]

    for first, *others in of_one_cause(witnesses(subject, Misaligned), start_of):
        site, cell = first.hazard.site, first.hazard.cell
        offset = cell.offset or 0
        message = (
            f"{first.who()} {VERBS[site.action].split()[0]} {cell.width} bytes at byte {offset:,} "
            f"of {first.array(cell)}, which is not a multiple of {cell.width}. "
            "Pad the offset, or use a narrower type."
        )
        details = [
            f"It is {offset % cell.width} bytes off, so the kernel fails with cudaErrorMisalignedAddress."
        ]
        related = ((each.hazard.site, f"this {each.hazard.site.action} is misaligned too") for each in others)
        yield first.finding(CHECK, message, details, related)


CHECK = Check(
    Code.MISALIGNED_ACCESS,
    Severity.WARNING,
    "An address is no multiple of the access's width",
    run,
    needs=(Hazards,),
    phase=Phase.SIMULATED,
)
