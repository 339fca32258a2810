"""What runs inside a worker. workers.py starts it."""

from __future__ import annotations

import ctypes
import gc
import importlib
import logging
import os
import pickle
import sys
import threading
import time
from contextlib import suppress
from functools import partial
from typing import IO

from warpgauge.base.jobs import Cancellation, Cancelled, Job
from warpgauge.base.lifetime import leave, leave_on_signals, log_to_stderr
from warpgauge.base.workers import Answer, Bug, WorkerDied
from warpgauge.model import WarpgaugeError

log = logging.getLogger("warpgauge.worker")
log.addHandler(logging.NullHandler())
_COLLECT_EVERY_S = 30
_M_MMAP_THRESHOLD, _M_ARENA_MAX = -3, -8  # from glibc's malloc.h


class _Calls:
    def __init__(self, output: IO[bytes]) -> None:
        self._output, self._writing = output, threading.Lock()
        self._running: dict[int, Cancellation] = {}

    def receive(self, number: int, request: bytes) -> None:
        if request:
            self._running[number] = Cancellation()
            threading.Thread(target=self._run, args=(number, request), daemon=True).start()
        elif cancellation := self._running.get(number):
            cancellation.request()

    def cancel_all(self) -> None:
        for cancellation in list(self._running.values()):
            cancellation.request()

    def _run(self, number: int, request: bytes) -> None:
        try:
            (function, arguments, keywords), tells, settings, priority, cores = pickle.loads(request)
            job = Job(settings, lambda: priority, cores, self._running[number])
            if tells:
                arguments = partial(self._send, number, Answer.NEWS), *arguments
            self._send(number, Answer.RESULT, function(job, *arguments, **keywords))
        except Cancelled:
            self._send(number, Answer.ERROR, Cancelled())
        except WorkerDied as death:
            self._send(number, Answer.ERROR, death)
        except (WarpgaugeError, OSError) as error:
            self._send(number, Answer.ERROR, WarpgaugeError(str(error)))
        except Exception as error:
            log.exception("a call in a worker failed")
            self._send(number, Answer.ERROR, Bug(repr(error)))
        finally:
            del self._running[number]

    def _send(self, number: int, answer: Answer, value: object) -> None:
        message = pickle.dumps((number, answer, value))
        with self._writing, suppress(OSError):
            self._output.write(message)
            self._output.flush()


def _keep_memory_down() -> None:
    """For a worker that runs all day, beside an editor."""
    if sys.platform == "linux":
        # By default glibc keeps what each thread frees, which with preprocessed texts doubles a worker.
        libc = ctypes.CDLL(None)
        libc.mallopt(_M_ARENA_MAX, 1)
        libc.mallopt(_M_MMAP_THRESHOLD, 128 * 1024)
    # Python counts objects, not bytes, so it would leave the few cycles that hold large texts for hours.
    while True:
        time.sleep(_COLLECT_EVERY_S)
        new_objects, *collections = gc.get_count()
        if new_objects > 5_000 or any(collections):
            gc.collect()


def main(preloading: str, logs: str) -> None:
    # Whatever else prints must not get into the answers.
    calls = _Calls(os.fdopen(os.dup(sys.stdout.fileno()), "wb"))
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())
    if logs:
        log_to_stderr()
    gc.set_threshold(50_000)  # the analyses make millions of small objects and few cycles
    sys.setswitchinterval(0.001)  # a key press must not wait for the thread that it has cancelled
    leave_on_signals("SIGTERM")
    threading.Thread(target=_keep_memory_down, daemon=True).start()
    if preloading:
        importlib.import_module(preloading)
        gc.freeze()
    with suppress(EOFError, pickle.UnpicklingError):
        while True:
            calls.receive(*pickle.load(sys.stdin.buffer))
    calls.cancel_all()
    leave(0)


if __name__ == "__main__":
    main(*sys.argv[1:])
