"""A piece of work: its limits, its priority, and how it is cancelled."""

from __future__ import annotations

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace

from warpgauge.base.inputs import InputLog
from warpgauge.settings import Settings


class Cancelled(Exception):
    """The result is no longer wanted."""


class Cancellation:
    """Lets one thread stop the work of another, and the programs that it has started."""

    def __init__(self) -> None:
        self.is_requested = False
        self._stoppers: list[Callable[[], None]] = []
        self._lock = threading.RLock()

    def request(self) -> None:
        with self._lock:
            self.is_requested = True
            for stop in self._stoppers:
                stop()

    @contextmanager
    def calling(self, stop: Callable[[], None]) -> Iterator[None]:
        with self._lock:
            self._stoppers.append(stop)
            if self.is_requested:
                stop()
        try:
            yield
        finally:
            with self._lock:
                self._stoppers.remove(stop)


def _at_once() -> threading.Event:
    event = threading.Event()
    event.set()
    return event


@dataclass(frozen=True)
class Priority:
    background: bool = False  # its programs run at low priority
    in_front: bool = True  # the job is for the file that the user is working in


@dataclass(frozen=True)
class Job:
    settings: Settings = field(default_factory=Settings)
    priority: Callable[[], Priority] = Priority  # a function, since the scheduler can change the priority
    cancellation: Cancellation = field(default_factory=Cancellation)
    inputs: InputLog = field(default_factory=InputLog)
    pause: threading.Event = field(default_factory=_at_once)  # set once the user has paused in typing

    def under(self, settings: Settings) -> Job:
        """The same work with a project's limits."""
        return replace(self, settings=settings)

    def with_priority(self, priority: Priority) -> Job:
        return replace(self, priority=lambda: priority)

    def part(self) -> Job:
        """A job with the same settings and priority that is cancelled separately."""
        return replace(self, cancellation=Cancellation())

    @property
    def background(self) -> bool:
        return self.priority().background

    @property
    def in_front(self) -> bool:
        return self.priority().in_front

    def cancel(self) -> None:
        self.cancellation.request()

    def check(self) -> None:
        if self.cancellation.is_requested:
            raise Cancelled

    def wait_for_pause(self) -> None:
        """Called before slow work, which the next keystroke would throw away."""
        with self.stopped_by(self.pause.set):
            self.pause.wait()

    @contextmanager
    def stopped_by(self, stop: Callable[[], None]) -> Iterator[None]:
        """Within the block, cancelling calls `stop`. The block then ends in Cancelled."""
        with self.cancellation.calling(stop):
            yield
        self.check()
