"""Keeps the results of compiles in the cache, under keys that hold all that is not read from disk."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, TypeVar

from warpgauge.base.cache import Cache
from warpgauge.base.inputs import Inputs
from warpgauge.base.jobs import Job
from warpgauge.source.text import Lines, directives
from warpgauge.toolchain.fast.line_shift import Numbering, code_lines
from warpgauge.toolchain.plan import Plan
from warpgauge.toolchain.staging.copies import stage
from warpgauge.toolchain.staging.mirror import widened
from warpgauge.toolchain.staging.staged import Staged, TextBypassed
from warpgauge.toolchain.unit import Unit

Value = TypeVar("Value")


def with_staging(unit: Unit, cut: bool, job: Job, work: Callable[[Staged], Value]) -> Value:
    """Stages the unit's texts, and again more widely for as long as the preprocessor bypasses one."""
    staged = stage(unit, cut)
    while True:
        job.inputs.add(staged.graph.seen, staged.texts)
        try:
            return work(staged)
        except TextBypassed as bypassed:
            staged = widened(staged, bypassed)


class Results:
    """The cache's entries for one staged unit."""

    def __init__(self, cache: Cache, staged: Staged, plan: Plan, job: Job) -> None:
        self._cache, self._staged, self._job = cache, staged, job
        self.code, self.numbering = code_lines(staged.texts)
        stages = plan.preprocess, plan.translate, plan.finish
        self._basis = stages, plan.programs, plan.search_path, staged.unit.missing_headers

    def get(self, kind: str, text: object = None) -> tuple[Any, Numbering] | None:
        """The value, and the line numbers that it was made with. `text` stands for the code in the key."""
        if not (known := self._cache.get((kind, self._basis, text or self.code), self._job)):
            return None
        value, numbering, inputs = known
        self._staged.require_texts_were_used(inputs)
        return value, numbering

    def put(self, kind: str, value: object, inputs: Inputs, text: object = None) -> None:
        self._cache.put(
            (kind, self._basis, text or self.code), (value, self.numbering, inputs), inputs, self._job
        )

    @property
    def includes(self) -> object:
        """All in the texts that can decide whether a header is missing."""
        found = {}
        for path, text in self._staged.texts.items():
            own = [each for each in directives(text) if each.code[1:].split()[:2] != ["pragma", "unroll"]]
            while path == self._staged.unit.path and own and not own[-1].keyword.startswith("include"):
                own.pop()
            lines = Lines(text)
            found[path] = [
                (each.keyword == "include" and lines.line_of(each.span.start), each.code) for each in own
            ]
        return found
