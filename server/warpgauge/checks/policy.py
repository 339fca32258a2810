"""Which findings are shown, and how loudly."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from functools import lru_cache

from warpgauge.model import Code, Finding, Severity
from warpgauge.source.signatures import signature_at
from warpgauge.source.text import Lines, comments

_IGNORE = re.compile(r"warpgauge:\s*ignore(?:\[([^\]]*)\])?")
_LOUDEST_FIRST = list(Severity)


def shown(
    findings: Iterable[Finding], severities: Mapping[str, str], text_of: Callable[[str], str]
) -> tuple[Finding, ...]:
    """One of each code in a place: the loudest, and then the first, which is of the hints' architecture."""
    kept: dict[object, Finding] = {}
    for finding in sorted(findings, key=lambda finding: _LOUDEST_FIRST.index(finding.severity)):
        level = severities.get(finding.code, finding.severity)
        if level != "off" and not _is_silenced(finding, text_of(finding.location.path)):
            is_general = finding.code in (Code.COMPILE_ERROR, Code.BAD_SETTING, Code.OVER_BUDGET)
            key = finding.code, finding.location, finding.message if is_general else None
            kept.setdefault(key, replace(finding, severity=Severity(level)))
    return tuple(sorted(kept.values(), key=lambda f: (f.location.path, f.location.line, f.location.column)))


def _is_silenced(finding: Finding, text: str) -> bool:
    if "warpgauge:" not in text:
        return False
    line = finding.location.line
    signature = signature_at(text, line)
    first = Lines(text).line_of(signature.span.start) if signature else line
    codes = {code for each in range(first, line + 1) for code in _ignored(text).get(each, ())}
    return finding.code in codes or "" in codes


@lru_cache(maxsize=16)
def _ignored(text: str) -> dict[int, set[str]]:
    """By line. A comment that stands alone is about the next line of code."""
    lines, ignored = Lines(text), dict[int, set[str]]()
    for comment in comments(text):
        if match := _IGNORE.search(comment.of(text)):
            line = lines.line_of(comment.start)
            if not text[lines.span(line).start : comment.start].strip():
                line = lines.line_of(comment.end) + (not text[comment.end : lines.span(line).end].strip())
                while line < len(lines) and lines[line].lstrip().startswith("//"):
                    line += 1
            ignored.setdefault(line, set()).update(code.strip() for code in (match[1] or "").split(","))
    return ignored
