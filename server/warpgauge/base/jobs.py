"""A piece of work: its limits, its priority, and how it is cancelled."""

from __future__ import annotations

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from warpgauge.settings import Settings


class Cancelled(Exception):
    """The result is no longer wanted."""


class Job:
    """One piece of work that can be cancelled from another thread, and the limits that it runs under."""

    def __init__(self, settings: Settings | None = None, background: bool = False) -> None:
        self.settings = settings or Settings()
        self.background = background  # its programs run at low priority
        self.in_front = True  # it is about the file that the user is working in
        self.cancelled = False
        self._stoppers: list[Callable[[], None]] = []
        self._lock = threading.RLock()

    def cancel(self) -> None:
        with self._lock:
            self.cancelled = True
            for stop in self._stoppers:
                stop()

    def check(self) -> None:
        if self.cancelled:
            raise Cancelled

    @contextmanager
    def stopped_by(self, stop: Callable[[], None]) -> Iterator[None]:
        """Within the block, cancelling calls `stop`. The block then ends in Cancelled."""
        with self._lock:
            self._stoppers.append(stop)
            if self.cancelled:
                stop()
        try:
            yield
        finally:
            with self._lock:
                self._stoppers.remove(stop)
        self.check()
