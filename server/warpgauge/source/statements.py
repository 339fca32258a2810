"""The statements of a kernel's body, as far as brackets and semicolons tell."""

from __future__ import annotations

import re
from collections.abc import Iterator

from warpgauge.source.text import Lines, Span, code_only

_NEVER_CODE = re.compile(
    r"(?:using|typedef|static_assert|constexpr|__shared__|extern|break|continue|return)\b|\Z"
)


def statement_lines(text: str, body: Span) -> Iterator[range]:
    """The lines of each statement that ends in a semicolon and might be expected to give code."""
    code, lines = code_only(text), Lines(text)
    start, depth = body.start + 1, 0
    for token in re.compile(r"[;{}()]").finditer(code, body.start + 1, body.end):
        depth += (token[0] == "(") - (token[0] == ")")
        if depth == 0 and token[0] in ";{}":
            statement = code[start : token.start()].lstrip()
            if token[0] == ";" and not _NEVER_CODE.match(statement):
                yield range(lines.line_of(token.start() - len(statement)), lines.line_of(token.start()) + 1)
            start = token.end()
