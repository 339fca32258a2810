"""compile-error: the compiler's errors, on the user's own lines."""

from __future__ import annotations

import os
import re
from dataclasses import replace

from warpgauge.checks.check import Check, Phase, Subject
from warpgauge.checks.overflows import explained
from warpgauge.model import Code, Finding, Location, Message, Related, Severity
from warpgauge.model.embedded import Library
from warpgauge.model.facts import CompileErrors
from warpgauge.source.text import Lines

_MOST_READ, _MOST_SHOWN = 100, 20
_GIVE_FLAGS = "export compile_commands.json, or list the flags in warpgauge.toml"


def run(subject: Subject) -> list[Finding]:
    fact = subject.fact(CompileErrors)
    overflows = [error.overflow for error in fact.errors if error.overflow]
    start, arch = Location(subject.compilation.path, 1), subject.compilation.arch
    over_limits = [
        replace(CHECK.finding(each.place or start, each.message, related=each.related), arch=arch)
        for each in (explained(overflows, fact.own_files, subject.text_of) if overflows else ())
    ]
    others = replace(fact, errors=tuple(error for error in fact.errors if not error.overflow))
    return [*over_limits, *_in_the_compilers_words(subject, others)]


def _in_the_compilers_words(subject: Subject, fact: CompileErrors) -> list[Finding]:
    missing = [*fact.missing_includes, *(error for error in fact.errors if error.missing_header)]
    if missing:
        return [_missing_headers(subject, missing, [each for each in fact.errors if not each.missing_header])]
    # The first error in a place is the cause, and the rest follow from it.
    by_place: dict[Location, Finding] = {}
    for finding in (_finding(error, subject) for error in fact.errors[:_MOST_READ]):
        by_place.setdefault(finding.location, finding)
    findings = list(by_place.values())[:_MOST_SHOWN]
    if subject.compilation.failed and findings and fact.flags_may_be_missing:
        # Our guess at the flags may have caused these errors, so they are shown as one finding.
        first, *others = findings
        related = (*first.related, *(Related(other.location, other.message) for other in others))
        message = f"{first.message}\nIf the project builds, a flag is missing here: {_GIVE_FLAGS}."
        return [replace(first, message=message, related=related)]
    return findings


def could_not_compile(path: str, cause: str) -> Finding:
    """The finding for a file that never reached the compiler, or whose compile did not finish."""
    return CHECK.finding(Location(path, 1), cause)


def _missing_headers(subject: Subject, missing: list[Message], others: list[Message]) -> Finding:
    """One finding for all missing headers. Other errors may follow from them, so are only related notes."""
    names, failed = dict.fromkeys(error.missing_header or "" for error in missing), subject.compilation.failed
    effect = "There are no figures" if failed else "The figures leave out the host code that needs it"
    fix = (
        "install it, or build once if it is generated"
        if subject.fact(CompileErrors).flags_are_the_builds
        else "install it, or add its folder with -I to the flags in warpgauge.toml"
    )
    if subject.compilation.library not in (None, Library.OPENCL):
        fix = "install it, or add its folder with -I to the options of the call that compiles this text"
    if empty := subject.fact(CompileErrors).empty_submodules:
        fix = f"run git submodule update --init, as the submodule {', '.join(empty)} is empty"
    first = _finding(missing[0], subject)
    related = [Related(error.location, error.text) for error in others[:5] if error.location and failed]
    message = f"{', '.join(names)} not found. {effect}. To fix: {fix}."
    return replace(first, message=message, related=(*first.related, *related))


def _finding(error: Message, subject: Subject) -> Finding:
    """An error inside a library's header is shown on the user's line that led there."""
    places = [place for place in (error.location, *error.through) if place]
    own = (place for place in places if place.path in subject.fact(CompileErrors).own_files)
    place = next(own, Location(subject.compilation.path, 1))
    related = [Related(other, "through here") for other in places[1:] if other != place][-3:]
    message = error.text
    if error.location and place != error.location:
        related.insert(0, Related(error.location, error.text))
        message = f"in {os.path.basename(error.location.path)}: {message}"
    place = _at_named_word(place, error.text, subject.text_of(place.path))
    return replace(CHECK.finding(place, message, related=related), arch=subject.compilation.arch)


def _at_named_word(place: Location, message: str, text: str) -> Location:
    """Narrows `place` to the word that the message quotes: the compiler's columns are after preprocessing."""
    line = Lines(text)[place.line]
    for word in re.findall(r'"([\w:]+)"', message):
        if match := re.search(rf"(?<!\w){re.escape(word)}(?!\w)", line):
            return replace(place, column=match.start() + 1, end_column=match.end() + 1)
    return replace(place, column=len(line) - len(line.lstrip()) + 1)


CHECK = Check(
    Code.COMPILE_ERROR,
    Severity.ERROR,
    "The file does not compile",
    run,
    needs=(CompileErrors,),
    phase=Phase.COMPILED,
    one_per_place=False,
)
