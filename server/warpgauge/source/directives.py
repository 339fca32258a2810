"""What the preprocessor's directives say, read without running it."""

from __future__ import annotations

import re
from dataclasses import dataclass

from warpgauge.source.text import (
    Directive,
    Span,
    code_only,
    directives,
    with_blanks,
)

_HEADER_NAME = r'\s*("[^"\n]+"|<[^>\n]+>)?'
_INCLUDE = re.compile(rf"(?:\A#\s*include|\b__has_include\s*\()(?!_next){_HEADER_NAME}")
_GUARD_TEST = re.compile(r"#\s*(?:ifndef\s+|if\s*!\s*defined[\s(]+)(\w+)[\s)]*")


@dataclass(frozen=True)
class Include:
    name: str
    quoted: bool
    span: Span  # with its quotes or brackets


@dataclass(frozen=True)
class Preamble:
    end: int  # the start of a line
    open_conditionals: int  # 1 inside an include guard


def includes(text: str) -> list[Include]:
    """Those that name their header outright, in an #include or a __has_include."""
    return [
        Include(
            match[1][1:-1],
            match[1][0] == '"',
            Span(each.span.start + match.start(1), each.span.start + match.end(1)),
        )
        for each in directives(text)
        for match in _INCLUDE.finditer(each.code)
        if match[1]
    ]


def has_computed_include(text: str) -> bool:
    """Whether a macro names one of its headers, or #include_next searches on from the file's own place."""
    return any(
        each.keyword == "include_next" or any(not match[1] for match in _INCLUDE.finditer(each.code))
        for each in directives(text)
    )


def without_line_directives(text: str) -> str:
    """Figures belong on the lines that the user sees, whatever a #line calls them."""
    return with_blanks(
        text, (each.span for each in directives(text) if each.keyword == "line" or each.keyword.isdigit())
    )


def preamble(text: str) -> Preamble:
    """The includes that come before any device code."""
    device_code = re.search(r"\b__(?:global|device)__\b", code_only(text))
    base = 1 if _include_guard(text) else 0
    found, depth, pending = Preamble(0, 0), 0, bool(base)
    for each in directives(text):
        if each.span.end >= (device_code.start() if device_code else len(text)):
            break
        depth += _nesting(each)
        pending = pending or each.keyword == "include" or _is_pragma_once(each)
        if pending and depth == base:
            found, pending = Preamble(each.span.end + 1, depth), False
    return found


def _nesting(directive: Directive) -> int:
    return directive.keyword.startswith("if") - (directive.keyword == "endif")


def _is_pragma_once(directive: Directive) -> bool:
    return directive.code[1:].split() == ["pragma", "once"]


def _include_guard(text: str) -> str | None:
    """The macro of an #ifndef that encloses the whole text, and has no #else."""
    found = [each for each in directives(text) if not _is_pragma_once(each)]
    test = _GUARD_TEST.fullmatch(found[0].code) if len(found) > 2 else None
    if not test or found[1].code[1:].split()[:2] != ["define", test[1]]:
        return None
    code, depth = code_only(text), 0
    for each in found[:-1]:
        depth += _nesting(each)
        if depth == 0 or (depth == 1 and each.keyword.startswith("el")):
            return None
    return None if code[: found[0].span.start].strip() or code[found[-1].span.end :].strip() else test[1]


def tested_macros(text: str) -> set[str]:
    """The macros that conditionals ask about, except the include guard and the compiler's own."""
    conditions = [each.code for each in directives(text) if each.keyword.startswith(("if", "elif"))]
    names = {name for found in conditions for name in re.findall(r"\b[A-Za-z]\w*", found)[1:]}
    return names - {"defined", _include_guard(text) or ""}


def unconditional_includes(text: str) -> list[Include]:
    """Those under no #if but the include guard."""
    depth, starts = -1 if _include_guard(text) else 0, []
    for each in directives(text):
        depth += _nesting(each)
        starts += [each.span] if depth <= 0 and each.keyword == "include" else []
    return [include for include in includes(text) if any(span.holds(include.span.start) for span in starts)]
