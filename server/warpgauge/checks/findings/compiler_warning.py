"""compiler-warning: a warning of nvcc's that changes the figures."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from warpgauge.checks.check import Check, Subject
from warpgauge.checks.places import code_location
from warpgauge.model import Code, Finding, Related, Severity
from warpgauge.model.facts import DroppedCalls


def run(subject: Subject) -> Iterator[Finding]:
    fact = subject.fact(DroppedCalls)
    for warning in fact.warnings:
        places = [
            place for place in (warning.location, *warning.through) if place and place.path in fact.own_files
        ]
        if not places:
            continue
        said = warning.text.partition(". The experimental flag")[0].rstrip(".")
        message = (
            f"nvcc warns ({warning.number}): {said}. It still succeeds, but where device code reaches "
            f"this call, it drops the call and all that depends on it. Mark the function "
            "__host__ __device__, or add --expt-relaxed-constexpr to the build."
        )
        first, *others = (code_location(place, subject.text_of(place.path)) for place in places)
        related = [Related(place, "through here") for place in others[-3:]]
        yield replace(CHECK.finding(first, message, related=related), arch=subject.compilation.arch)


CHECK = Check(
    Code.COMPILER_WARNING,
    Severity.WARNING,
    "The compiler warned, and left out code",
    run,
    needs=(DroppedCalls,),
)
