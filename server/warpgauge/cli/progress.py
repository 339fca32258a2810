"""The progress bar of a command that takes a while. It shows only in a terminal, and makes way for output."""

from __future__ import annotations

import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext, redirect_stderr, redirect_stdout
from typing import Any, TextIO, cast

_QUIET_S = 1.0
_FRAME_S = 0.1


class _Bar:
    def __init__(self, title: str) -> None:
        from rich.console import Console
        from rich.progress import BarColumn, Progress, TimeElapsedColumn

        self._display = Progress(
            "{task.description}",
            BarColumn(),
            "{task.fields[count]}",
            TimeElapsedColumn(),
            console=Console(file=sys.stderr),
            auto_refresh=False,
            transient=True,
            redirect_stdout=False,
            redirect_stderr=False,
        )
        self._whole = self._display.add_task(title, total=None, count="")
        self._screen = threading.RLock()
        self._last_output = time.monotonic()
        self._has_ended = threading.Event()

    def animate(self) -> None:
        while not self._has_ended.wait(_FRAME_S):
            with self._screen:
                if time.monotonic() - self._last_output > _QUIET_S and not self._has_ended.is_set():
                    self._display.start()
                    self._display.refresh()

    def end(self) -> None:
        self._has_ended.set()
        with self.hidden():
            pass

    @contextmanager
    def hidden(self) -> Iterator[None]:
        with self._screen:
            self._display.stop()
            try:
                yield
            finally:
                self._last_output = time.monotonic()

    @contextmanager
    def counting(self, title: str, total: int) -> Iterator[Callable[[], None]]:
        display, done = self._display, 0

        def advance() -> None:
            nonlocal done
            done += 1
            display.update(steps, completed=done, count=f"{done}/{total}")

        with self._screen:
            display.update(self._whole, visible=False)
            steps = display.add_task(title, total=total, count=f"0/{total}")
        try:
            yield advance
        finally:
            with self._screen:
                display.remove_task(steps)
                display.update(self._whole, visible=True)


class _Stream:
    """Also stands for a pipe, since a pager or a filter behind it writes to the same terminal."""

    def __init__(self, stream: TextIO) -> None:
        self._stream = stream

    def write(self, text: str) -> int:
        with without_bar():
            return self._stream.write(text)

    def flush(self) -> None:
        with without_bar():
            self._stream.flush()

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)


_bar: _Bar | None = None


def _can_animate() -> bool:
    if not (sys.stderr and sys.stderr.isatty()):
        return False
    from rich.console import Console

    return Console(stderr=True).is_interactive


@contextmanager
def working(title: str | None) -> Iterator[None]:
    """Shows a bar with this title whenever the command has printed nothing for a second."""
    global _bar
    if not title or not _can_animate():
        yield
        return
    _bar = bar = _Bar(title)
    threading.Thread(target=bar.animate, daemon=True).start()
    try:
        with (
            redirect_stdout(cast(TextIO, _Stream(sys.stdout))),
            redirect_stderr(cast(TextIO, _Stream(sys.stderr))),
        ):
            yield
    finally:
        _bar = None
        bar.end()


@contextmanager
def progress_bar(title: str, total: int) -> Iterator[Callable[[], None]]:
    """Yields the function that counts one step. A single step is not counted: its bar would not move."""
    if _bar and total > 1:
        with _bar.counting(title, total) as advance:
            yield advance
    else:
        yield lambda: None


@contextmanager
def without_bar() -> Iterator[None]:
    with _bar.hidden() if _bar else nullcontext():
        yield
