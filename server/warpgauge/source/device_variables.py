"""Where a __shared__ or __constant__ variable is declared, given the name that the compiler has for it."""

from __future__ import annotations

import re
from collections.abc import Mapping

from warpgauge.model import Location
from warpgauge.source.text import Lines, Span, code_only

_INNERMOST_BRACKETS = re.compile(r"<[^<>()]*>|\([^<>()]*\)|\{[^{}]*\}")
_FAR = 10**9


def scope_and_name(qualified: str) -> tuple[str, str]:
    """`ns::stage<4>(float*)::tile` gives `stage` and `tile`."""
    count = 1
    while count:
        qualified, count = _INNERMOST_BRACKETS.subn("", qualified)
    words = [word for word in re.findall(r"\w+", qualified) if word not in ("const", "operator")]
    return (words[-2] if len(words) > 1 else ""), (words[-1] if words else "")


def declaration_of(
    qualified: str, keyword: str, texts: Mapping[str, str], start: Location | None = None
) -> Location | None:
    """The declaration that follows its scope's name most closely, or the first after `start` if given."""
    scope, name = scope_and_name(qualified)
    word = re.compile(rf"(?<![\w.]){re.escape(name)}\b(?=\s*(?:[\[;,={{]|__))")
    ranked: list[tuple[tuple[bool, bool, int], Location]] = []
    for path, text in texts.items():
        if name not in text or (start and path != start.path):
            continue
        code, lines = code_only(text), Lines(text)
        for match in word.finditer(code, lines.span(start.line).start if start else 0):
            before = code[code.rfind(";", 0, match.start()) + 1 : match.start()]
            has_keyword = keyword in before and "extern" not in before.rpartition("{")[2]
            # A macro may stand for the keyword.
            if not has_keyword and not re.search(r"\b[A-Z_]{3,}\b[^=(){}]*[\w>]\s+\Z", before[-200:]):
                continue
            scopes = [m.end() for m in re.finditer(rf"\b{scope}\b", code[: match.start()])] if scope else []
            distance = match.start() - (0 if start else scopes[-1] if scopes else -_FAR)
            rank = bool(scope) and not scopes, not has_keyword, distance
            ranked.append((rank, lines.location(path, Span(*match.span()))))
    return min(ranked, key=lambda each: each[0])[1] if ranked else None
