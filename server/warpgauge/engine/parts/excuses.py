"""An error is not the user's if it may come from a value that is not known, a library, or the mapping."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Iterator
from dataclasses import replace

from warpgauge.checks.findings import not_checked
from warpgauge.checks.findings.unknown_text import unknown_text
from warpgauge.engine.analysis import Analysis
from warpgauge.engine.backends.embedded.libraries import why_missing
from warpgauge.engine.backends.embedded.opencl import undefined_name
from warpgauge.engine.device_code import DeviceCode
from warpgauge.model import CaveatKind, Code, Finding, Location, Message, Report, Stage
from warpgauge.model.embedded import Embedded, Library, UnknownText
from warpgauge.source.python.libraries import JITIFY
from warpgauge.source.text import Lines

_MOST_NAMED = 3
# A positive number changes no syntax. Any other macro may hold a placeholder.
_MACRO_OF_NO_SIZE = re.compile(r"(?m)(?:#\s*define\s+|^-D)(\w+)\b(?![ =]+[1-9]\d*$)")
_EITHER = "Either the code is wrong, or the mapping to CUDA lacks this."


def excused(part: Analysis) -> Analysis:
    text = part.snapshot.embedded
    errors = [each.uncut() for each in part.findings if each.code == Code.COMPILE_ERROR]
    code = next((each.code for each in part.artifacts if each.code and each.code.compiled.errors), None)
    code = code or next((each.code for each in part.artifacts if each.code), None)
    if not text or not errors or not code:
        return part
    if text.library == Library.OPENCL:
        over_limits = {each.location for each in code.compiled.errors if each.overflow}
        kept = (each.saying(each.message) for each in errors if over_limits and "over the limit" in each.text)
        return _with_errors_as(part, [*kept, *_unmapped(code.compiled.errors, text)])
    header = re.match(r"(\S+)(?: and \d+ more)? not found\.", errors[0].message)
    if header and (cause := why_missing(header[1], text, code.unit.options)):
        effect = "No figures" if part.report.failed else "The figures leave out what needs it"
        return _with_errors_as(part, [not_checked.CHECK.finding(errors[0].location, f"{cause}. {effect}.")])
    if not part.report.failed:
        return part
    lacks_header, lacks_name = bool(header), bool(re.search("is undefined|#error", errors[0].text))
    unknown = text.unknown_flags * (lacks_header or lacks_name) + text.unknown_folders * lacks_header
    if unknown or (text.defaults and not _is_a_typo(text, code)):  # a default may be a placeholder, such as 0
        names, cause = ", ".join(text.defaults[:_MOST_NAMED]), errors[0].message.rstrip(".")
        message = f"No figures: with the default of {names}, {cause}. Fix that, or add an assume comment."
        note = not_checked.CHECK.finding(errors[0].location, message, details=errors[0].details)
        note = unknown_text(UnknownText(text.call, unknown)) if unknown else note
        return replace(
            part, report=Report(part.report.path, stage=Stage.COMPLETE), artifacts=(), findings=(note,)
        )
    if doubt := _doubt_about_the_compiler(text, code):
        message = f"No figures: {errors[0].message.rstrip('.')}. The program may still compile it."
        details = [f"{doubt[0].upper()}{doubt[1:]}.", *errors[0].details]
        return _with_errors_as(
            part, [not_checked.CHECK.finding(errors[0].location, message, details=details)]
        )
    return part


def _with_errors_as(part: Analysis, findings: Iterable[Finding]) -> Analysis:
    return replace(
        part, findings=(*findings, *(each for each in part.findings if each.code != Code.COMPILE_ERROR))
    )


def _is_a_typo(text: Embedded, code: DeviceCode) -> bool:
    """Whether the first error is one of syntax, in lines that no assumed value has a part in."""
    error = next(iter((code.unplaced or code).compiled.errors), None)
    if not error or not error.text.startswith("expected") or not error.location:
        return False
    if error.location.path != (code.unplaced or code).unit.path:
        return False
    above = [each for each in text.text.split("\n")[: error.location.line] if re.match(r"\s*[^\s#]", each)]
    lines = above[-2:]  # the compiler may notice it only on the next line
    is_as_written = any(_bare("".join(lines)) in _bare(view) for _, view in text.views)
    macros = _MACRO_OF_NO_SIZE.findall("\n".join([text.text, *text.flags]))
    return is_as_written and set(macros).isdisjoint(re.findall(r"\w+", " ".join(lines)))


def _bare(code: str) -> str:
    """Without what differs between a Python string and its text."""
    return re.sub(r"\\[nt]|[\s\\{}%]", "", code)


def _doubt_about_the_compiler(text: Embedded, code: DeviceCode) -> str | None:
    if JITIFY in text.flags:
        return "it uses Jitify, which is not used here"
    # Releases differ in their options and headers. The language has lost nothing since CUDA 12.
    places = [each.location for each in (code.unplaced or code).compiled.errors[:1]]
    is_in_own_code = all(place and place.path in (code.unplaced or code).files for place in places)
    for caveat in code.flags.caveats:
        if caveat.kind == CaveatKind.UNKNOWN_CUPY:
            return str(caveat)
        if caveat.kind == CaveatKind.OTHER_NVRTC and (not is_in_own_code or float(caveat.subject) < 12):
            return f"it would use NVRTC {caveat.subject}, which is not used here; install that"
    return None


def _unmapped(errors: Iterable[Message], text: Embedded) -> Iterator[Finding]:
    """Each stands in the file itself: on the error's line, or else on the first kernel that it costs."""
    [(path, source)] = text.views
    has_reported = False
    for error in errors:
        if error.overflow or (has_reported and not error.left_out):
            continue
        has_reported = True
        places = (error.location, *error.through, *(each.location for each in error.left_out))
        place = next((each for each in places if each and each.path == path), text.call)
        cause, advice = error.text.rstrip("."), _EITHER if error.left_out else ""
        if name := undefined_name(error):
            cause, advice = (
                f"{name} is undefined",
                f"If the host defines it, add -D{name}=… to the setting flags.",
            )
        elif header := error.missing_header:
            cause, advice = f"{header} was not found", "Add its folder with -I to the setting flags."
        if error.location and error.location != place:
            cause += f" ({os.path.basename(error.location.path)}:{error.location.line})"
        message = f"No figures{_for_kernels(error)}: {cause}. {advice}".rstrip()
        yield not_checked.CHECK.finding(_at_word(place, name, source), message)


def _for_kernels(error: Message) -> str:
    names, more = [each.name for each in error.left_out[:_MOST_NAMED]], len(error.left_out) - _MOST_NAMED
    return f" for {', '.join(names)}" * bool(names) + f" and {more} more" * (more > 0)


def _at_word(place: Location, word: str | None, source: str) -> Location:
    line = Lines(source)[place.line]
    if word and (match := re.search(rf"\b{word}\b", line)):
        return replace(place, column=match.start() + 1, end_column=match.end() + 1)
    return replace(place, column=len(line) - len(line.lstrip()) + 1)
