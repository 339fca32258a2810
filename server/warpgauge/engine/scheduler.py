"""Runs the pipelines of open files a step at a time, the most urgent step first."""

from __future__ import annotations

import itertools
import logging
import os
import threading
from collections.abc import Callable, Generator
from dataclasses import replace

from warpgauge.base.jobs import Cancelled, Job, Priority

log = logging.getLogger(__name__)
# Each step yields whether the file has its figures now. The steps after the figures are less urgent.
Steps = Generator[bool, None, None]


class _Task:
    def __init__(self, key: str, job: Job, steps_of: Callable[[Job], Steps], order: int) -> None:
        self.key, self.cancellation, self.order = key, job.cancellation, order
        self.has_figures, self.priority = False, Priority()
        self.steps = steps_of(replace(job, priority=lambda: self.priority))


class Scheduler:
    """The file being edited gets one extra thread, so that its figures never wait for other files."""

    def __init__(self, places: int | None = None) -> None:
        self._max_threads = places or min(os.cpu_count() or 1, 4)
        self._front: str | None = None
        self._waiting: list[_Task] = []
        self._running: list[_Task] = []
        self._order = itertools.count()
        self._lock = threading.Lock()

    def submit(self, key: str, job: Job, steps_of: Callable[[Job], Steps], in_front: bool) -> None:
        with self._lock:
            self._front = key if in_front else self._front
            self._waiting.append(_Task(key, job, steps_of, next(self._order)))
            self._start_what_may_run()

    def _start_what_may_run(self) -> None:
        self._waiting = [task for task in self._waiting if not task.cancellation.is_requested]
        self._waiting.sort(key=lambda task: (not task.has_figures, task.key == self._front, task.order))
        for task in self._waiting[::-1]:
            # Each keystroke starts a run, and runs that are slow to stop must not pile up.
            if any(each.key == task.key and not each.has_figures for each in self._running):
                continue
            is_urgent = task.key == self._front and not task.has_figures
            running = sum(not each.cancellation.is_requested for each in self._running)
            if running >= self._max_threads + is_urgent:
                return
            task.priority = Priority(background=not is_urgent, in_front=task.key == self._front)
            self._waiting.remove(task)
            self._running.append(task)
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
