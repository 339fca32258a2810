"""What the preprocessor's directives say, read without running it."""

from __future__ import annotations

import re
from dataclasses import dataclass

from warpgauge.source.text import DIRECTIVE, Span, code_only, without_comments

_INCLUDE = re.compile(
    r'(?:^[^\S\n]*#[^\S\n]*include|\b__has_include\s*\()[^\S\n]*("[^"\n]+"|<[^>\n]+>)', re.M
)
_GUARD = re.compile(
    r"\s*(?:#\s*pragma once\s*)?#\s*(?:ifndef\s+|if\s*!\s*defined[\s(]+)(\w+)\)?\s*#\s*define\s+\1\b"
)
_KEYWORD = re.compile(r"\s*#\s*(\w*)")
_LINE = re.compile(r"^[^\S\n]*#[^\S\n]*(?:line\b|\d).*", re.MULTILINE)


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
    found = _INCLUDE.finditer(without_comments(text))
    return [Include(match[1][1:-1], match[1][0] == '"', Span(*match.span(1))) for match in found]


def without_line_directives(text: str) -> str:
    """The text without #line directives, so that results land on the lines that the user sees."""
    return _LINE.sub("", text)


def preamble(text: str) -> Preamble:
    """Where the includes that come before any device code end. `text` must have no comments."""
    device_code = re.search(r"\b__(?:global|device)__\b", code_only(text))
    base = 1 if _GUARD.match(text) else 0
    found, depth, pending = Preamble(0, 0), 0, bool(base)
    for directive in DIRECTIVE.finditer(text, 0, device_code.start() if device_code else len(text)):
        keyword = keyword_of(directive[0])
        depth += keyword.startswith("if") - (keyword == "endif")
        if base and (depth == 0 or (depth == 1 and keyword.startswith("el"))):
            return Preamble(0, 0)
        pending = pending or keyword == "include" or "once" in directive[0]
        if pending and depth == base and directive.end() < len(text):
            found, pending = Preamble(directive.end() + 1, depth), False
    return found


def keyword_of(directive: str) -> str:
    match = _KEYWORD.match(directive)
    return match[1] if match else ""


def tested_macros(text: str) -> set[str]:
    """The macros that #if conditions test, except the include guard and the compiler's own macros."""
    code = without_comments(text)
    guard = _GUARD.match(code)
    conditions = [found for found in DIRECTIVE.findall(code) if keyword_of(found).startswith(("if", "elif"))]
    names = {name for found in conditions for name in re.findall(r"\b[A-Za-z]\w*", found)[1:]}
    return names - {"defined", guard[1] if guard else ""}
