"""compile-error: the compiler's errors, on the user's own lines."""

from __future__ import annotations

import os
import re
from dataclasses import replace

from warpgauge.checks.check import Check, Phase, Subject
from warpgauge.checks.overflows import explained
from warpgauge.model import CaveatKind, Code, Finding, Location, Message, Related, Severity
from warpgauge.model.embedded import Library
from warpgauge.model.facts import CompileErrors
from warpgauge.source.libraries import TORCH_HEADER, is_host_library, toolkit_library
from warpgauge.source.text import Lines

_MOST_READ, _MOST_SHOWN = 100, 20
_GIVE_FLAGS = "export compile_commands.json, or list the flags in warpgauge.toml"
_MAY_HIDE_A_HEADER = (
    CaveatKind.STAND_IN,
    CaveatKind.UNASKED_BUILD,
    CaveatKind.CHANGED_BUILD,
    CaveatKind.FAILED_BUILD,
)
_OF_A_LIBRARY = re.compile(r'"(?i:cu[a-z]|nccl|npp|nv|mpi|omp_|py|cv|e?gl|vk|sdl|h5|png)')


def run(subject: Subject) -> list[Finding]:
    fact = subject.fact(CompileErrors)
    overflows = [error.overflow for error in fact.errors if error.overflow]
    start, arch = Location(subject.compilation.path, 1), subject.compilation.arch
    over_limits = [
        replace(CHECK.finding(each.place or start, each.message, None, each.related, each.details), arch=arch)
        for each in (explained(overflows, fact.own_files, subject.text_of) if overflows else ())
    ]
    others = replace(fact, errors=tuple(error for error in fact.errors if not error.overflow))
    return [*over_limits, *_in_the_compilers_words(subject, others)]


def _in_the_compilers_words(subject: Subject, fact: CompileErrors) -> list[Finding]:
    missing = [*fact.missing_includes, *(error for error in fact.errors if error.missing_header)]
    errors = [each for each in fact.errors if not each.missing_header]
    if not missing:
        return _errors(subject, fact, errors)
    # A library for the host explains only the errors about its own names.
    is_for_host = all(is_host_library(each.missing_header or "") for each in missing)
    unrelated = [
        each for each in errors if is_for_host and subject.compilation.failed and _is_unrelated(each)
    ]
    is_the_cause = subject.compilation.failed and not unrelated
    return [*_errors(subject, fact, unrelated), _missing_headers(subject, missing, errors, is_the_cause)]


def _is_unrelated(error: Message) -> bool:
    return "is undefined" in error.text and not _OF_A_LIBRARY.search(error.text)


def _errors(subject: Subject, fact: CompileErrors, errors: list[Message]) -> list[Finding]:
    # The first error in a place is the cause, and the rest follow from it.
    by_place: dict[Location, Finding] = {}
    for finding in (_finding(error, subject) for error in errors[:_MOST_READ]):
        by_place.setdefault(finding.location, finding)
    findings = list(by_place.values())[:_MOST_SHOWN]
    doubt = next(
        (each for each in subject.compilation.caveats if each.is_about_the_build),
        None,
    )
    if subject.compilation.failed and findings and (doubt or fact.flags_may_be_missing):
        # Our guess at the flags may have caused these errors, so they are shown as one finding.
        first, others = findings[0].uncut(), findings[1:]
        related = (*first.related, *(Related(other.location, other.message) for other in others))
        cure = str(doubt or _GIVE_FLAGS)
        first = replace(first, related=related, details=(*first.details, f"Flags: {cure}."))
        return [first.saying(f"{first.message.rstrip('.')}. If the project builds, a flag is missing here.")]
    return findings


def could_not_compile(path: str, cause: str) -> Finding:
    """The finding for a file that never reached the compiler, or whose compile did not finish."""
    return CHECK.finding(Location(path, 1), cause)


def _missing_headers(
    subject: Subject, missing: list[Message], others: list[Message], is_the_cause: bool
) -> Finding:
    """One finding for all missing headers. Other errors may follow from them, so are only related notes."""
    names = list(dict.fromkeys(error.missing_header or "" for error in missing))
    first = _finding(missing[0], subject)
    related = [Related(error.location, error.text) for error in others[:5] if error.location and is_the_cause]
    cure, *other_cures = dict.fromkeys(_cure(subject, name) for name in names)
    more = f" and {len(names) - 1} more" if names[1:] else ""
    details = [f"Also not found: {', '.join(names[1:])}."] if more else []
    details += (f"Also {each}." for each in other_cures)
    if not subject.compilation.failed:
        details.append("The figures leave out the host code that needs it.")
    elif is_the_cause:
        details.append("There are no figures.")
    first = replace(first, related=(*first.related, *related), details=tuple(details))
    return first.saying(f"{names[0]}{more} not found. {cure[0].upper()}{cure[1:]}.")


def _cure(subject: Subject, header: str) -> str:
    fact, compilation = subject.fact(CompileErrors), subject.compilation
    if header.endswith("cuda_cmake_macros.h"):
        return "install a build of PyTorch for CUDA, as this one is only for the CPU"
    if re.match(TORCH_HEADER, header) and not header.startswith("pybind11"):
        return "install PyTorch, or activate the environment that has it"
    if library := toolkit_library(header):
        return f"install NVIDIA's {library}"
    if empty := dict(fact.empty_submodules).get(header):
        return f"run git submodule update --init, as the submodule {empty} is empty"
    if compilation.library not in (None, Library.OPENCL):
        return "install it, or add its folder with -I to the options of the call that compiles this text"
    if not is_host_library(header):
        for caveat in compilation.caveats:
            if caveat.kind in _MAY_HIDE_A_HEADER:
                return f"first see to this: {caveat}"
    if not fact.flags_are_the_builds:
        return "install it, or add its folder with -I to the flags in warpgauge.toml"
    return "install it" if compilation.build_scripts else "install it, or build once if it is generated"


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
