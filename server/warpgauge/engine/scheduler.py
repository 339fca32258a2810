"""Runs the pipelines of open files a step at a time, the most urgent step first."""

from __future__ import annotations

import itertools
import logging
import os
import threading
from collections.abc import Generator
from dataclasses import dataclass

from warpgauge.base.jobs import Cancelled, Job

log = logging.getLogger(__name__)
# Each step says whether the file has its figures now. What follows those can wait.
Steps = Generator[bool, None, None]


@dataclass(eq=False)
class _Task:
    key: str
    job: Job
    steps: Steps
    order: int
    has_figures: bool = False


class Scheduler:
    """The figures of the file in front may take a place beyond the others', so that they never queue."""

    def __init__(self, places: int | None = None) -> None:
        self._places = places or min(os.cpu_count() or 1, 4)
        self._front: str | None = None
        self._waiting: list[_Task] = []
        self._running: list[_Task] = []
        self._order = itertools.count()
        self._lock = threading.Lock()

    def submit(self, key: str, job: Job, steps: Steps, in_front: bool) -> None:
        with self._lock:
            self._front = key if in_front else self._front
            self._waiting.append(_Task(key, job, steps, next(self._order)))
            self._start_what_may_run()

    def _start_what_may_run(self) -> None:
        self._waiting = [task for task in self._waiting if not task.job.cancelled]
        self._waiting.sort(key=lambda task: (not task.has_figures, task.key == self._front, task.order))
        while self._waiting:
            task = self._waiting[-1]
            is_urgent = task.key == self._front and not task.has_figures
            if sum(not each.job.cancelled for each in self._running) >= self._places + is_urgent:
                return
            task.job.in_front, task.job.background = task.key == self._front, not is_urgent
            self._running.append(self._waiting.pop())
            threading.Thread(target=self._run, args=(task,), daemon=True).start()

    def _run(self, task: _Task) -> None:
        goes_on = self._step(task)
        with self._lock:
            self._running.remove(task)
            self._waiting += [task] if goes_on else []
            self._start_what_may_run()

    def _step(self, task: _Task) -> bool:
        try:
            task.has_figures = next(task.steps)
        except (StopIteration, Cancelled):
            return False
        except Exception:
            log.exception("the work on %s failed", task.key)
            return False
        return True
