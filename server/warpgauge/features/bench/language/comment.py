"""The comment that says how to run a kernel. This module splits it up; `arguments` evaluates the parts.

// warpgauge: bench(n = 1 << 24, a = 2.5, x = float[n] random, y = float[n] zeros) threads(n)
"""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

from warpgauge.model import WarpgaugeError
from warpgauge.source.notations import clauses_in, notations
from warpgauge.source.signatures import Signature
from warpgauge.source.text import Span, split_at_commas

_ARGUMENT = re.compile(r"\s*([^\W\d]\w*)\s*=\s*(\S.*)", re.DOTALL)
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
    found = clauses_in(notation, _CLAUSES, "bench(n = 1024) or threads(n)")
    clauses = {word: inside for word, (inside,) in found.items()}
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
    found = notations(text, signature, "bench")
    return found[-1].text if found else None
