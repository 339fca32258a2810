"""uninitialized-shared: a kernel reads shared memory that nothing wrote, and uses what it gets."""

from __future__ import annotations

from collections.abc import Iterator

from warpgauge.checks.check import Check, Phase, Subject
from warpgauge.checks.hazards import VERBS, of_one_cause, witnesses
from warpgauge.model import Code, Finding, Severity
from warpgauge.model.facts import Hazards
from warpgauge.model.hazards import Unwritten


def run(subject: Subject) -> Iterator[Finding]:
    for first, *others in of_one_cause(witnesses(subject, Unwritten), lambda each: [each.hazard.cell.array]):
        read = first.hazard
        start, last = first.element(read.cell), first.element(read.cell, read.end - read.cell.element)
        fault = f"{first.who()} {VERBS[read.site.action]} {start}, which nothing has written."
        message = f"{fault} Write it first, or leave it out."
        details = [
            f"Nothing has written {start} to {last}." if last != start else "",
            "Shared memory starts with whatever was left in it, and this value reaches the kernel's results.",
        ]
        related = ((each.hazard.site, "this reads unwritten cells too") for each in others)
        yield first.finding(CHECK, message, details, related)


CHECK = Check(
    Code.UNINITIALIZED_SHARED,
    Severity.WARNING,
    "A kernel uses shared memory that nothing has written",
    run,
    needs=(Hazards,),
    phase=Phase.SIMULATED,
)
