"""Runs work on many items at once."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from typing import TypeVar

from warpgauge.base.jobs import Job
from warpgauge.model import WarpgaugeError

Item = TypeVar("Item")
Result = TypeVar("Result")


def in_parallel(
    items: Sequence[Item], work: Callable[[Item, Job], Result], parent: Job, jobs: int | None = None
) -> Iterator[Result | WarpgaugeError]:
    """The results in order. Cancelling `parent`, or leaving early, stops all the work."""

    def guarded(item: Item, job: Job) -> Result | WarpgaugeError:
        job.check()
        try:
            return work(item, job)
        except WarpgaugeError as error:
            return error

    children = [parent.part() for _ in items]

    def stop() -> None:
        for child in children:
            child.cancel()

    with ThreadPoolExecutor(jobs or os.cpu_count()) as pool, parent.stopped_by(stop), ExitStack() as leaving:
        leaving.callback(stop)
        yield from pool.map(guarded, items, children)
