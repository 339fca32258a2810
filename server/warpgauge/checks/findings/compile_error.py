"""The compiler's errors as findings."""

from __future__ import annotations

import os
import re
from dataclasses import replace

from warpgauge.engine.artifact import Build
from warpgauge.model import Code, Finding, Location, Related, Severity
from warpgauge.source.text import Lines
from warpgauge.source.units import is_header
from warpgauge.toolchain.messages import Message

_MOST_READ, _MOST_SHOWN = 100, 20
_MEND = "export compile_commands.json, or list the flags in warpgauge.toml"


def compile_errors(build: Build) -> list[Finding]:
    errors = build.compiled.errors
    missing = [*build.missing, *(error for error in errors if error.missing_header)]
    if missing:
        return [_missing_headers(build, missing, [error for error in errors if not error.missing_header])]
    # The first error in a place is the cause, and the rest follow from it.
    by_place: dict[Location, Finding] = {}
    for finding in (_finding(error, build) for error in errors[:_MOST_READ]):
        by_place.setdefault(finding.location, finding)
    findings = list(by_place.values())[:_MOST_SHOWN]
    is_guess = (build.recipe.doubt or is_header(build.unit.path)) and not build.recipe.is_the_builds
    if build.failed and findings and is_guess:
        # These may come from our own guess, so they are one message.
        first, *others = findings
        related = (*first.related, *(Related(other.location, other.message) for other in others))
        message = f"{first.message}\nIf the project builds, a flag is missing here: {_MEND}."
        return [replace(first, message=message, related=related)]
    return findings


def _missing_headers(build: Build, missing: list[Message], others: list[Message]) -> Finding:
    """Whatever else failed may follow from these, and so is only related."""
    names = list(dict.fromkeys(error.missing_header or "" for error in missing))
    effect = "There are no figures" if build.failed else "The figures leave out the host code that needs it"
    mend = (
        "install it, or build once if it is generated"
        if build.recipe.is_the_builds
        else ("install it, or add its folder with -I to the flags in warpgauge.toml")
    )
    first = _finding(missing[0], build)
    related = [Related(error.location, error.text) for error in others[:5] if error.location and build.failed]
    return replace(
        first,
        message=f"{', '.join(names)} not found. {effect}. To mend: {mend}.",
        related=(*first.related, *related),
    )


def _finding(error: Message, build: Build) -> Finding:
    """An error inside a library's header is shown on the user's line that led there."""
    places = [place for place in (error.location, *error.through) if place]
    own = (place for place in places if place.path in build.files or place.path in build.unit.texts)
    place = next(own, Location(build.unit.path, 1))
    related = [Related(other, "through here") for other in places[1:] if other != place][-3:]
    message = error.text
    if error.location and place != error.location:
        related.insert(0, Related(error.location, error.text))
        message = f"in {os.path.basename(error.location.path)}: {message}"
    place = _at_named_word(place, error.text, build.unit.texts.get(place.path, ""))
    return Finding(
        Code.COMPILE_ERROR, Severity.ERROR, place, message, tuple(related), arch=build.unit.target.arch
    )


def _at_named_word(place: Location, message: str, text: str) -> Location:
    """The compiler's columns count preprocessed text; the word that it quotes is a better guide."""
    line = Lines(text)[place.line]
    for word in re.findall(r'"([\w:]+)"', message):
        if match := re.search(rf"(?<!\w){re.escape(word)}(?!\w)", line):
            return replace(place, column=match.start() + 1, end_column=match.end() + 1)
    return replace(place, column=len(line) - len(line.lstrip()) + 1)
