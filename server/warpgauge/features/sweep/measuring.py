"""Measures all the rows of a sweep: in workers if they are many, else on threads."""

from __future__ import annotations

import pickle
import time
from collections.abc import Generator, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from functools import cache, partial

from cachetools import LRUCache, cached

from warpgauge.base.cache import Cache
from warpgauge.base.jobs import Job
from warpgauge.base.parallel import in_parallel, in_workers
from warpgauge.engine.analyzer import Analyzer, own_analyzer
from warpgauge.engine.purpose import Purpose
from warpgauge.features.bench.language.comment import BenchSpec
from warpgauge.features.sweep.figures import with_worst_access
from warpgauge.features.sweep.inner_loops import Unread, inner_loop_or_code, inner_loops
from warpgauge.features.sweep.rows import Rows
from warpgauge.features.sweep.space import Expressions, Point
from warpgauge.features.sweep.subject import Swept, SweptAddress
from warpgauge.features.sweep.timing import TimedLaunch, run_of
from warpgauge.model import Stage, WarpgaugeError
from warpgauge.model.sweeps import Variant

# A worker must start, and read the file's headers, before its first row.
_ROWS_WORTH_WORKERS = 24
_SECONDS_BETWEEN_DISASSEMBLIES = 3


@dataclass(frozen=True)
class MeasuredRow:
    variant: Variant
    unread: Unread | None = None  # while its inner loop is still to be found
    run: TimedLaunch | WarpgaugeError | None = None  # how to time it, or why it cannot be timed


class Measurer:
    def __init__(
        self,
        analyzer: Analyzer,
        swept: Swept,
        points: Sequence[Point],
        with_details: bool,
        bench: BenchSpec | None,
        job: Job,
        purpose: Purpose = Purpose.COMPARING,
    ) -> None:
        self._cache, self._swept, self._points = analyzer.cache, swept, points
        self._with_details, self._bench = with_details, bench
        # A row fails if its launch gives too little dynamic shared memory, which only a simulation shows.
        until = (
            Stage.HAZARDS
            if any(each.uses_dynamic_shared for each in swept.whole.report.kernels)
            else Stage.LAUNCHES
        )
        self._rows = Rows(analyzer, swept, points, until, purpose, job)
        self._text_of = cache(swept.analysis.text_of)
        self._expressions = Expressions(swept, tuple(points[0].values))

    def all_rows(self, job: Job, jobs: int | None) -> Generator[MeasuredRow, None, None]:
        """In order. A row that cannot be measured, as when its worker dies, says why and costs no other."""
        numbers = range(len(self._points))
        # Only this process may ask the GPU whether a row can be timed.
        if len(numbers) < _ROWS_WORTH_WORKERS or (jobs or job.cores) == 1 or self._bench:
            results = in_parallel(numbers, self.row, job, jobs)
        else:
            sweep = pickle.dumps((self._swept.address, self._points, self._with_details))
            results = in_workers(numbers, partial(_row_in_a_worker, sweep), job, jobs)
        with closing(results):
            rows = (
                MeasuredRow(Variant(point.values, failure=str(row)))
                if isinstance(row, WarpgaugeError)
                else row
                for row, point in zip(results, self._points, strict=True)
            )
            for batch in _in_batches(rows):
                yield from _with_inner_loops(batch, self._cache, job)

    def row(self, number: int, job: Job) -> MeasuredRow:
        measured = self._rows.measure(number, job)
        variant, code, unread = measured.variant, measured.code, None
        if not code:
            return MeasuredRow(variant)
        if self._with_details and not variant.failure and (kernel := variant.kernel):
            accesses = measured.accesses(job) if measured.accesses else None
            variant = with_worst_access(variant, kernel, code, accesses, self._text_of, self._cache, job)
            loop = inner_loop_or_code(kernel, code, self._cache, job)
            if isinstance(loop, Unread):
                unread = loop
            else:
                variant = replace(variant, inner_loop=loop)
        if not self._bench:
            return MeasuredRow(variant, unread)
        try:
            run = run_of(
                variant, self._points[number], code, self._bench, self._swept, self._expressions, job
            )
        except WarpgaugeError as refusal:
            return MeasuredRow(variant, unread, refusal)
        return MeasuredRow(variant, unread, run)


def _row_in_a_worker(sweep: bytes, job: Job, number: int) -> MeasuredRow:
    return _workers_measurer(sweep, job).row(number, job)


@cached(LRUCache(maxsize=1), key=lambda sweep, job: sweep)
def _workers_measurer(sweep: bytes, job: Job) -> Measurer:
    """Made for a worker's first row. The sweep stays pickled for the others, as it may have thousands."""
    address: SweptAddress
    address, points, with_details = pickle.loads(sweep)
    swept = address.swept(own_analyzer(), job)
    return Measurer(own_analyzer(), swept, points, with_details, None, job, Purpose.SWEEPING)


def _in_batches(rows: Iterator[MeasuredRow]) -> Iterator[list[MeasuredRow]]:
    """Rows are held back only while one of them waits for nvdisasm."""
    batch, started = list[MeasuredRow](), time.monotonic()
    for row in rows:
        batch.append(row)
        if not batch[0].unread or time.monotonic() - started > _SECONDS_BETWEEN_DISASSEMBLIES:
            yield batch
            batch, started = [], time.monotonic()
    yield batch


def _with_inner_loops(rows: Sequence[MeasuredRow], cache: Cache, job: Job) -> list[MeasuredRow]:
    try:
        loops = inner_loops([row.unread for row in rows if row.unread], cache, job)
    except WarpgaugeError as error:
        if rows[1:]:  # only the row that nvdisasm fails on should fail
            return [alone for row in rows for alone in _with_inner_loops([row], cache, job)]
        return [MeasuredRow(Variant(rows[0].variant.values, failure=str(error)))]
    return [
        MeasuredRow(replace(row.variant, inner_loop=loops[row.unread]), run=row.run) if row.unread else row
        for row in rows
    ]
