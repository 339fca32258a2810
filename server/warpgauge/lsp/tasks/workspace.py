"""The tasks that compile a workspace for the list of kernels, or a file for each GPU."""

from __future__ import annotations

import time
from collections.abc import Callable
from functools import cache

from warpgauge.base.inputs import still_hold
from warpgauge.base.jobs import Job
from warpgauge.engine.analyzer import own_analyzer
from warpgauge.features.gpus import survey
from warpgauge.features.workspace_scan import Scan, Scanner, ScanRequest, Sources, TooManyCompiles
from warpgauge.model import Report, Snapshot, StepFailure
from warpgauge.views.pages.gpus import gpus_text
from warpgauge.views.text import PAGE_WIDTH

Outcomes = list[tuple[str, Report | StepFailure]]  # each with its file's path


class _Watched:
    def __init__(self, base: Snapshot, scan: Scan) -> None:
        self._base, self._sources, self._inputs = base, scan.sources, scan.inputs

    def has_changed(self) -> bool:
        files = self._sources.paths, self._sources.headers
        if not still_hold(self._sources.folders):
            self._sources = Sources.of(self._base)
        return (self._sources.paths, self._sources.headers) != files or not still_hold(self._inputs)


_watched: dict[int, _Watched] = {}  # by the front's number for it; only the latest is kept


@cache
def _scanner() -> Scanner:
    return Scanner(own_analyzer())


def scan(
    job: Job, tell: Callable[[tuple[int, int]], object], request: ScanRequest, watch: int | None
) -> Outcomes | int:
    """The outcomes, or the number of files to compile if that is more than the request allows.

    With a number for `watch`, `has_changed` can be asked about this scan.
    """
    try:
        done = _scanner().scan(request, job, lambda compiled, total: tell((compiled, total)))
    except TooManyCompiles as many:
        return many.count
    if watch is not None and watch > max(_watched, default=-1):
        _watched.clear()
        _watched[watch] = _Watched(request.base, done)
    return [(file.snapshot.path, file.outcome) for file in done.files]


def has_changed(job: Job, watch: int) -> tuple[bool, float]:
    """With the seconds of CPU time that it took to find out."""
    started, watched = time.thread_time(), _watched.get(watch)
    return not watched or watched.has_changed(), time.thread_time() - started


def gpus_page(job: Job, snapshot: Snapshot) -> str:
    return gpus_text(survey(own_analyzer(), snapshot, (), job), PAGE_WIDTH)
