"""Which local array a line indexes, and where that is declared."""

from __future__ import annotations

import re
from dataclasses import dataclass

from warpgauge.source.scopes import function_at
from warpgauge.source.text import Lines, Span, closing, code_only

_SUBSCRIPT = re.compile(r"\b([^\W\d]\w*)\s*\[")
_NOT_LOCAL = re.compile(r"\b(?:__shared__|__constant__|static|extern|return|else|do)\b")
_TYPE_BEFORE = re.compile(
    r"\s*[\w:]+(?:\s*<[^;]*>)?[\s*&]+(?:[\w:]+(?:\s*<[^;]*>)?[\s*&]+)*(?:\w[^;]*,[\s*]*)?\Z"
)
_LONGEST_DECLARATION = 300


@dataclass(frozen=True)
class IndexedArray:
    name: str
    use: Span  # with its subscripts
    declaration: Span  # of the name


def indexed_arrays(text: str, line: int) -> list[IndexedArray]:
    """The local arrays of the enclosing function that the line indexes with anything but a literal."""
    code, whole = code_only(text), Lines(text).span(line)
    found = []
    for match in _SUBSCRIPT.finditer(code, whole.start, whole.end):
        end = match.end() - 1
        while code[end : end + 1] == "[":
            end = (closing(code, end) or len(code)) + 1
        scope = function_at(code, match.start())
        if scope and re.search(r"[^\W\d]", code[match.end() : end]):
            before = Span(scope.body.start, match.start())
            if declaration := _declaration(code, match[1], before):
                found.append(IndexedArray(match[1], Span(match.start(), end), declaration))
    return found


def _declaration(code: str, name: str, within: Span) -> Span | None:
    uses = re.compile(rf"\b{re.escape(name)}(?=\s*\[)").finditer(code, within.start, within.end)
    for match in reversed(list(uses)):
        floor = max(within.start, match.start() - _LONGEST_DECLARATION)
        start = max(floor, *(code.rfind(end, floor, match.start()) for end in ";{}")) + 1
        words = re.sub(r"(?:__align__|alignas)\s*\([^)]*\)", "", code[start : match.start()])
        # `sum * a[i]` cannot start a statement that does anything, so this is a declaration.
        if "(" not in words and _TYPE_BEFORE.match(words) and not _NOT_LOCAL.search(words):
            return Span(*match.span())
    return None
