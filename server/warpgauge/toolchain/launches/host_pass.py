"""The pass over host code that finds launches. It costs about as much as a compile, so it is seldom run."""

from __future__ import annotations

import logging
import time
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import replace

from warpgauge.base.jobs import Job
from warpgauge.model import WarpgaugeError
from warpgauge.model.facts import HostCalls
from warpgauge.source.directives import keyword_of
from warpgauge.source.launches import may_launch
from warpgauge.source.signatures import signatures
from warpgauge.source.text import DIRECTIVE, blanked, without_comments
from warpgauge.toolchain.assembler import CompileFailure
from warpgauge.toolchain.compiler import Compiler, cache_key, files_behind
from warpgauge.toolchain.fast.line_shift import Numbering, code_lines
from warpgauge.toolchain.plan import Side
from warpgauge.toolchain.staging import stage
from warpgauge.toolchain.unit import Unit

log = logging.getLogger(__name__)


class HostPass:
    """The host pass for one snapshot. Its result serves every architecture.

    If `start_early` names a file, the pass runs in parallel with that file's device compile. That delays the
    first figures, so it is only for callers who wait for the whole report.
    """

    def __init__(self, compiler: Compiler, job: Job, start_early: str | None) -> None:
        self._compiler, self._job, self._start_early = compiler, job, start_early
        self._early: tuple[Unit, Job, Future[HostCalls]] | None = None
        self._outcome: HostCalls | WarpgaugeError | None = None

    def compiling(self, unit: Unit) -> None:
        """Start the pass early for this unit. A later call has better flags, and replaces the run."""
        if unit.path != self._start_early or not may_launch(unit.texts[unit.path]):
            return
        self.close()
        job, pool = self._job.part(), ThreadPoolExecutor(1)

        def work() -> HostCalls:
            with self._job.stopped_by(job.cancel):
                return _host_calls(unit, self._compiler, job)

        self._early = unit, job, pool.submit(work)
        pool.shutdown(wait=False)

    def calls(self, unit: Unit) -> HostCalls:
        """Raises WarpgaugeError where the host code cannot be read."""
        if self._outcome is None:
            try:
                if self._early and self._early[0] == unit:
                    self._outcome = self._early[2].result()
                else:
                    self._outcome = _host_calls(unit, self._compiler, self._job)
            except (CompileFailure, WarpgaugeError) as error:
                self._outcome = WarpgaugeError(str(error))
        if isinstance(self._outcome, WarpgaugeError):
            raise self._outcome
        return self._outcome

    def close(self) -> None:
        if self._early:
            _, job, future = self._early
            job.cancel()
            future.exception()  # waits for its processes to end
            self._early = None


def _host_calls(unit: Unit, compiler: Compiler, job: Job) -> HostCalls:
    """The unit's launches, cached by host code alone: comments, blank lines and kernel bodies are ignored."""
    emptied = {path: _without_kernel_bodies(unit.texts[path]) for path in (unit.path, unit.focus)}
    unit = replace(unit, texts={**unit.texts, **emptied})
    plan, staged = compiler.plan(unit, job, Side.HOST), stage(unit, cut=False)
    code, numbering = code_lines(staged.originals)
    key = cache_key("host calls", unit, plan, code)
    if not (known := compiler.cache.get(key)):
        started = time.time_ns()
        outcome, read = _run(unit, compiler, job)
        known, files = (outcome, numbering), files_behind(read, unit, plan, staged)
        compiler.cache.put_unless_changed(key, known, files, started, job.settings.cache_mb)
    if isinstance(known[0], WarpgaugeError):
        raise known[0]
    return _shifted(known[0], known[1], numbering)


def _run(unit: Unit, compiler: Compiler, job: Job) -> tuple[HostCalls | WarpgaugeError, frozenset[str]]:
    """The calls or else why there are none, and the files that were read."""
    # Slow to import, and not needed when the result is cached.
    from warpgauge.toolchain.launches.host_calls import NoDump, host_calls

    refusal = ""
    for code in compiler.host_codes(unit, job):
        if refusal:
            log.info("the host code of %s goes through cudafe++: %s", unit.path, refusal)
        try:
            return host_calls(code, (unit.path, unit.focus), job), code.files
        except NoDump as refused:
            refusal = str(refused)
    return WarpgaugeError(refusal), code.files


def _without_kernel_bodies(text: str) -> str:
    code = without_comments(text)
    for signature in signatures(text):
        start, end = signature.body.start + 1, signature.body.end - 1
        if all(
            keyword_of(each) == "pragma" and "unroll" in each for each in DIRECTIVE.findall(code, start, end)
        ):
            code = code[:start] + blanked(code[start:end]) + code[end:]
    return code


def _shifted(calls: HostCalls, old: Numbering, new: Numbering) -> HostCalls:
    lines = {(path, before): now for path in old for before, now in zip(old[path], new[path], strict=True)}
    removed = (replace(p, line=lines.get((p.path, p.line), p.line)) for p in calls.removed)
    calls = replace(calls, removed=tuple(removed))
    places = [each.location for each in calls.launches]
    moved = [replace(place, line=lines.get((place.path, place.line), place.line)) for place in places]
    return replace(
        calls, launches=tuple(replace(c, location=p) for c, p in zip(calls.launches, moved, strict=True))
    )
