"""compiler-warning: a warning of nvcc or ptxas that affects the figures or on speed."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import replace

from warpgauge.checks.check import Check, Subject
from warpgauge.checks.places import code_location, name_location
from warpgauge.model import Code, Finding, Location, Message, Related, Severity
from warpgauge.model.facts import DroppedCalls, FrontEndWarnings, PtxasRemarks
from warpgauge.source.text import Lines

_DROPS = "The build succeeds, but where device code reaches this call, nvcc drops all that depends on it."
_HOST_CALL = "nvcc drops this call of a host function from device code. Mark it __host__ __device__"
_ON_THE_CAP = re.compile(r"Too big maxrregcount|For profile \S+ adjusting")
_OF_PTXAS = re.compile(
    r"Potential Performance Loss|Advisory|Demoting to float|warpgroup\.wait is injected"
    r"|Register spills may happen|[Pp]ragma.*[Ii]gnor"
)
_SAID_ELSEWHERE = "setmaxnreg"  # by bounds-ignored
_FUNCTION_OR_PTX_LINE = re.compile(r",? in (?:the )?function '[^']+'| in around line \d+|^\(C\d+\) ")
_WGMMA_ADVICE = (
    "Between wgmma.fence and wgmma.wait_group, leave the accumulators untouched and inline every call."
)


def run(subject: Subject) -> Iterator[Finding]:
    dropped, others = subject.fact(DroppedCalls), subject.fact(FrontEndWarnings)
    for warning in dropped.warnings:
        message = f"{_HOST_CALL}, or add --expt-relaxed-constexpr to the build."
        yield from _of_front_end(subject, warning, dropped.own_files, message)
    for warning in others.warnings:
        message = f"{_HOST_CALL}." if warning.text.startswith("calling a") else ""
        if not _is_foreign_pragma(subject, warning):
            yield from _of_front_end(subject, warning, others.own_files, message)
    yield from _of_ptxas(subject)


def _is_foreign_pragma(subject: Subject, warning: Message) -> bool:
    """A pragma for another tool costs nothing, unlike a misspelt `unroll`."""
    if "unrecognized #pragma" not in warning.text or not (place := warning.location):
        return False
    return not re.search(r"(?i)un_?r+o?l", Lines(subject.text_of(place.path))[place.line].partition("//")[0])


def _of_front_end(
    subject: Subject, warning: Message, own_files: frozenset[str], of_a_call: str
) -> Iterator[Finding]:
    """`of_a_call` is the message for a call that is dropped. Any other warning keeps nvcc's words."""
    places = [place for place in (warning.location, *warning.through) if place and place.path in own_files]
    if places:
        said = warning.text.partition(". The experimental flag")[0].rstrip(".")
        number = f" ({warning.number})" if warning.number else ""
        quoted = f"nvcc warns{number}: {said}."
        message, *details = (of_a_call, quoted, _DROPS) if of_a_call else (quoted,)
        first, *others = (code_location(place, subject.text_of(place.path)) for place in places)
        related = [Related(place, "through here") for place in others[-3:]]
        yield replace(CHECK.finding(first, message, None, related, details), arch=subject.compilation.arch)


def _of_ptxas(subject: Subject) -> Iterator[Finding]:
    fact, said_of_cap = subject.fact(PtxasRemarks), False
    for kernel in subject.kernels:
        remarks = fact.remarks.get(kernel.mangled_name, ())
        kept = [each for each in remarks if _OF_PTXAS.search(each) and _SAID_ELSEWHERE not in each]
        if any("serialized" in each for each in kept):
            kept = [each for each in kept if "is injected" not in each]
        if not said_of_cap and (on_cap := [each for each in remarks if _ON_THE_CAP.match(each)]):
            kept, said_of_cap = [*kept, *on_cap], True
        by_place: dict[Location, list[str]] = {}
        for remark in kept:
            line = fact.places.get((kernel.mangled_name, remark))
            text = subject.text_of(line.path if line else kernel.path)
            place = code_location(line, text) if line else name_location(kernel, text)
            by_place.setdefault(place, []).extend(_in_words(remark, kernel.label))
        for place, sentences in by_place.items():
            message, *details = dict.fromkeys(sentences)
            yield CHECK.finding(place, message, kernel, details=details)


def _in_words(remark: str, kernel: str) -> list[str]:
    said = _FUNCTION_OR_PTX_LINE.sub("", remark).rstrip(". ")
    if _ON_THE_CAP.match(remark):
        return [f"ptxas warns of -maxrregcount: {said}."]
    if "wgmma" in remark and "serialized" in remark:
        return [
            f"The wgmma instructions of `{kernel}` are serialized. {_WGMMA_ADVICE}",
            f"ptxas says: {said}.",
        ]
    return [f"ptxas warns of `{kernel}`: {said}."]


CHECK = Check(
    Code.COMPILER_WARNING,
    Severity.WARNING,
    "The compiler warned of lost code or lost speed",
    run,
    needs=(DroppedCalls, FrontEndWarnings, PtxasRemarks),
)
