"""Starts and calls the worker, the child process that does all GPU work.

A kernel fault makes a CUDA context unusable, and a context holds memory; ending the process solves both.
"""

from __future__ import annotations

import pickle
import signal
import subprocess
import sys
import tempfile
import threading
from collections.abc import Callable
from contextlib import ExitStack, suppress
from typing import Any, TypeVar

from warpgauge.base.jobs import Job
from warpgauge.base.process import end, kill, spawn
from warpgauge.gpu.devices import device_number
from warpgauge.model import WarpgaugeError

T = TypeVar("T")

# We use only one GPU work queue, and a context with fewer queues starts sooner.
_ENVIRONMENT = {"CUDA_DEVICE_MAX_CONNECTIONS": "1", "OPENBLAS_NUM_THREADS": "1"}


class WorkerLost(WarpgaugeError):
    """A GPU fault, a crash or the time limit ended the worker. The next call starts a new worker."""


class _Child:
    def __init__(self, device: int) -> None:
        self.device = device
        self._log = tempfile.TemporaryFile()  # noqa: SIM115 (closed by `end`)
        # -P keeps the current folder, which is the user's project, from supplying modules.
        self.process = spawn(
            [sys.executable, "-P", "-m", "warpgauge.gpu.worker.serve", str(device)],
            Job(),
            env=_ENVIRONMENT,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._log,
            compiler_limits=False,  # CUDA reserves far more address space than those limits allow
        )

    def exchange(self, request: object) -> tuple[Any, Exception | None] | None:
        """Send a request and return (result, error); None if the process ended before it answered."""
        assert self.process.stdin and self.process.stdout
        with suppress(OSError, EOFError, pickle.UnpicklingError):
            pickle.dump(request, self.process.stdin)
            self.process.stdin.flush()
            answer: tuple[Any, Exception | None] = pickle.load(self.process.stdout)
            return answer
        return None

    def cause_of_death(self) -> str:
        with suppress(subprocess.TimeoutExpired):
            self.process.wait(1)
        status = self.process.returncode or 0
        self._log.seek(0)
        last_line = self._log.read()[-300:].decode(errors="replace").strip().splitlines()[-1:]
        return ": ".join([f"{signal.strsignal(-status)}" if status < 0 else f"status {status}", *last_line])

    def end(self) -> None:
        end(self.process)
        for stream in filter(None, (self.process.stdin, self.process.stdout, self._log)):
            with suppress(OSError):
                stream.close()


class Worker:
    """The worker process, started on demand and ended when idle. Calls from threads run one at a time."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._child: _Child | None = None
        self._idle: threading.Timer | None = None

    @property
    def is_running(self) -> bool:
        return self._child is not None

    def call(self, job: Job, function: Callable[..., T], *arguments: object, brief: bool = False) -> T:
        """Run a module-level function in the worker.

        Cancelling kills the worker, unless the call is `brief`.
        """
        while not self._lock.acquire(timeout=0.05):
            job.check()
        try:
            job.check()
            if self._idle:
                self._idle.cancel()
            result: T = self._call(job, (function, arguments), brief)
            return result
        finally:
            self._end_when_idle(job.settings.gpu_idle_s)
            self._lock.release()

    def close(self) -> None:
        with self._lock:
            self._end()

    def _call(self, job: Job, request: object, brief: bool) -> Any:
        child, expired = self._started(device_number(job.settings.gpu)), threading.Event()

        def expire() -> None:
            expired.set()
            kill(child.process)

        with ExitStack() as unless_answered:
            unless_answered.callback(self._end)
            with ExitStack() as waiting:
                waiting.callback(_timer(job.settings.gpu_timeout_s, expire).cancel)
                if not brief:
                    waiting.enter_context(job.stopped_by(lambda: kill(child.process)))
                answer = child.exchange(request)
            if expired.is_set():
                raise WorkerLost(
                    f"stopped after {job.settings.gpu_timeout_s} s on the GPU (the setting gpu_timeout_s)"
                )
            if answer is None:
                raise WorkerLost(f"the GPU worker died ({child.cause_of_death()})")
            result, error = answer
            if error:
                raise error
            unless_answered.pop_all()
        return result

    def _started(self, device: int) -> _Child:
        if self._child and (self._child.device != device or self._child.process.poll() is not None):
            self._end()
        self._child = self._child or _Child(device)
        return self._child

    def _end(self) -> None:
        if self._child:
            self._child.end()
        self._child = None

    def _end_when_idle(self, seconds: int) -> None:
        def leave() -> None:
            with self._lock:
                if self._idle is threading.current_thread():
                    self._end()

        self._idle = _timer(seconds, leave) if self._child else None


def _timer(seconds: int, action: Callable[[], None]) -> threading.Timer:
    timer = threading.Timer(seconds, action)
    timer.daemon = True
    timer.start()
    return timer


# A single worker, so that our own measurements never compete for the GPU.
WORKER = Worker()
