"""Which findings are shown, and with what severity."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import lru_cache

from warpgauge.checks.check import TextOf
from warpgauge.checks.registry import checks
from warpgauge.model import Caveat, CaveatKind, Code, Finding, Report, Severity
from warpgauge.model.findings import LONGEST_MESSAGE
from warpgauge.source.signatures import signature_at
from warpgauge.source.text import Lines, comments

_IGNORE = re.compile(r"warpgauge:\s*ignore(?:\[([^\]]*)\])?")
_MOST_SEVERE_FIRST = list(Severity)
# Optimising at link time compiles the code again, so without that link these could be false.
_UNDONE_BY_THE_LINK = {Code.REGISTER_SPILL, Code.LOCAL_ARRAY, Code.ARGUMENT_COPY, Code.UNBOUNDED_STACK}


def shown(
    findings: Iterable[Finding], report: Report, severities: Mapping[str, str], text_of: TextOf
) -> tuple[Finding, ...]:
    """The findings to show, one for each code and place.

    The most severe wins, then the finding for the architecture that hints show, then the first.
    """
    rank = {compilation.arch: index for index, compilation in enumerate(report.compilations)}
    lacking = (
        kernel for each in report.compilations if each.missing_code for kernel in each.missing_code.kernels
    )
    lineless = {kernel.mangled_name for kernel in (*report.kernels, *lacking) if kernel.line is None}
    not_linked = Caveat(CaveatKind.LINK_TIME_OPTIMISATION)
    unlinked = {
        (kernel.mangled_name, kernel.arch) for kernel in report.kernels if not_linked in kernel.caveats
    }
    findings = (
        f for f in findings if f.code not in _UNDONE_BY_THE_LINK or (f.kernel, f.arch) not in unlinked
    )

    def place_of(finding: Finding) -> object:
        """The kernels of a binary without lines all stand at its start, and each is a place of its own."""
        return finding.location, finding.kernel if finding.kernel in lineless else None

    ordered = sorted(
        findings, key=lambda f: (_MOST_SEVERE_FIRST.index(f.severity), rank.get(f.arch or "", 0))
    )
    alike: dict[tuple[Code, object, str | None], list[Finding]] = {}
    for finding in ordered:
        level = severities.get(finding.code, finding.severity)
        if level != "off" and not is_silenced(
            finding.code, finding.location.line, text_of(finding.location.path)
        ):
            message = None if checks()[finding.code].one_per_place else finding.text
            alike.setdefault((finding.code, place_of(finding), message), []).append(finding)
    kept = {
        key: replace(
            _for_all_archs(same, report), severity=Severity(severities.get(key[0], same[0].severity))
        )
        for key, same in alike.items()
    }
    first_in_place = {(finding.code, place_of(finding)): finding for finding in reversed(ordered)}
    for (code, place, message), finding in list(kept.items()):
        if (other := checks()[code].replaces) and (taken := first_in_place.get((other, place))):
            kept.pop((other, place, None), None)
            kept[code, place, message] = _joined(finding, taken)
    return tuple(sorted(kept.values(), key=lambda f: (f.location.path, f.location.line, f.location.column)))


def _joined(finding: Finding, taken: Finding) -> Finding:
    """The finding that is taken in knows the cause, so its advice is the better one."""
    fault, advice = finding.message.rpartition(". ")[0], taken.message.partition(". ")[2]
    details = tuple(dict.fromkeys((taken.message, *finding.details, *taken.details)))
    joined = replace(finding, details=details, related=taken.related)
    return joined.saying(f"{fault}. {advice}") if fault and advice else joined


def _for_all_archs(same: Sequence[Finding], report: Report) -> Finding:
    """The first, naming the other architectures on which it is as severe."""
    first = same[0]
    if first.archs or not first.arch:
        return first
    archs = tuple(dict.fromkeys(each.arch for each in same if each.arch and each.severity == first.severity))
    own, everywhere = f" on {first.arch}", {each.arch for each in report.compilations if not each.has_no_code}
    named = re.search(rf"{own}\b", first.message)
    listed, finding = archs[1:] if named else archs, replace(first, archs=archs)
    if not listed or (not named and everywhere <= set(archs)):
        return finding
    sentence_end = re.search(r"\.(?: |$)|$", first.message)
    at = named.end() if named else sentence_end.start() if sentence_end else 0
    opening = "also" if named else "on"
    message = f"{first.message[:at]} ({opening} {', '.join(listed)}){first.message[at:]}"
    if len(message) <= LONGEST_MESSAGE:
        return replace(finding, message=message)
    return replace(finding, details=(f"{'Also on' if named else 'On'} {', '.join(listed)}.", *first.details))


def is_silenced(code: Code, line: int, text: str) -> bool:
    if not (ignored := _ignored(text)):
        return False
    signature = signature_at(text, line)
    first = Lines(text).line_of(signature.span.start) if signature else line
    codes = {named for each in range(first, line + 1) for named in ignored.get(each, ())}
    return code in codes or "" in codes


@lru_cache(maxsize=16)
def _ignored(text: str) -> dict[int, set[str]]:
    """The codes silenced on each line. An ignore comment on its own line applies to the next line of code."""
    lines, ignored = Lines(text), dict[int, set[str]]()
    for comment in comments(text) if "warpgauge:" in text else ():
        if match := _IGNORE.search(comment.of(text)):
            line = lines.line_of(comment.start)
            if not text[lines.span(line).start : comment.start].strip():
                line = lines.line_of(comment.end) + (not text[comment.end : lines.span(line).end].strip())
                while line < len(lines) and lines[line].lstrip().startswith("//"):
                    line += 1
            ignored.setdefault(line, set()).update(code.strip() for code in (match[1] or "").split(","))
    return ignored
