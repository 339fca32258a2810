"""The comment that says how to run a kernel. This module splits it up; `arguments` evaluates the parts.

// warpgauge: bench(n = 1 << 24, a = 2.5, x = float[n] random, y = float[n] zeros) threads(n)
"""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

from warpgauge.model import WarpgaugeError
from warpgauge.source.signatures import Signature
from warpgauge.source.text import Span, closing, comments, split_at_commas

_OPENING = re.compile(r"warpgauge:\s*(?=bench\b)")
_CLAUSE = re.compile(r"\s*([A-Za-z]+)\(")
_ARGUMENT = re.compile(r"\s*([^\W\d]\w*)\s*=\s*(\S.*)", re.DOTALL)
_COMMENT_MARKS = re.compile(r"^[ \t]*(?://[/!]?|/\*+|\*(?!/))|\*/\Z", re.MULTILINE)
_CLAUSES = ("bench", "threads", "grid", "shared", "blocks", "instance")


@dataclass(frozen=True)
class BenchSpec:
    """The clauses of a benchmark comment, as text that has not been evaluated yet."""

    arguments: Mapping[str, str] = field(default_factory=dict)
    threads: tuple[str, ...] = ()  # the total number of threads along each axis
    grid: tuple[str, ...] = ()  # instead of `threads`: the number of blocks along each axis
    shared: str = ""
    blocks: tuple[str, ...] = ()
    instance: str = ""

    def overridden_by(self, other: BenchSpec) -> BenchSpec:
        extent = other if other.threads or other.grid else self
        return BenchSpec(
            {**self.arguments, **other.arguments},
            extent.threads,
            extent.grid,
            other.shared or self.shared,
            other.blocks or self.blocks,
            other.instance or self.instance,
        )


def items(text: str) -> tuple[str, ...]:
    return tuple(span.of(text) for span in split_at_commas(text, Span(0, len(text))))


def named_arguments(assignments: Iterable[str]) -> dict[str, str]:
    found: dict[str, str] = {}
    for assignment in assignments:
        if not (match := _ARGUMENT.fullmatch(assignment)):
            raise WarpgaugeError(f"an argument is written as name = value, not {assignment!r:.60}")
        if match[1] in found:
            raise WarpgaugeError(f"the argument {match[1]} is given twice")
        found[match[1]] = " ".join(match[2].split())
    return found


def parse(notation: str) -> BenchSpec:
    """Clauses, each a word and a list in parentheses. Prose may follow on a later line."""
    clauses: dict[str, str] = {}
    position = 0
    while match := _CLAUSE.match(notation, position):
        word, end = match[1], closing(notation, match.end() - 1)
        if word not in _CLAUSES:
            raise WarpgaugeError(f"{word}(…) is not one of {', '.join(_CLAUSES)}")
        if word in clauses:
            raise WarpgaugeError(f"{word}(…) is given twice")
        if end is None:
            raise WarpgaugeError(f"{word}( is never closed")
        clauses[word], position = notation[match.end() : end], end + 1
    if rest := notation[position:].partition("\n")[0].strip():
        raise WarpgaugeError(f"expected a clause such as bench(n = 1024) or threads(n), not {rest!r:.60}")
    return BenchSpec(
        named_arguments(items(clauses.get("bench", ""))),
        items(clauses.get("threads", "")),
        items(clauses.get("grid", "")),
        clauses.get("shared", "").strip(),
        items(clauses.get("blocks", "")),
        clauses.get("instance", "").strip(),
    )


def bench_comment(text: str, signature: Signature) -> str | None:
    """The text of the benchmark comment directly above a kernel or within its signature, if there is one."""
    if not _OPENING.search(text, 0, signature.name_span.start):
        return None
    edge, above = text.rfind("\n", 0, signature.span.start) + 1, list[str]()
    for comment in reversed(comments(text[: signature.name_span.start])):
        if text[comment.end : edge].strip():
            break
        edge = min(edge, comment.start)
        above.append(_COMMENT_MARKS.sub("", comment.of(text)))
    parts = _OPENING.split("\n".join(reversed(above)))
    return parts[-1] if len(parts) > 1 else None
