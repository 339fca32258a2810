"""The worker's main loop: a pickled call on standard input, then `(result, error)` on standard output."""

from __future__ import annotations

import os
import pickle
import queue
import sys
import threading
from collections.abc import Callable
from typing import Any

from warpgauge.gpu.client import WorkerLost
from warpgauge.gpu.worker import driver
from warpgauge.model import WarpgaugeError

Call = tuple[Callable[..., Any], tuple[object, ...]]


def _listen(calls: queue.SimpleQueue[Call]) -> None:
    """Queue the calls. Stdin closes however the parent ends; the worker then exits, even mid-kernel."""
    try:
        while True:
            calls.put(pickle.load(sys.stdin.buffer))
    except Exception as error:
        print(repr(error), file=sys.stderr, flush=True)
    finally:
        os._exit(1)


def _answer(call: Call) -> tuple[Any, WarpgaugeError | None]:
    try:
        return call[0](*call[1]), None
    except WarpgaugeError as error:
        return None, error
    except Exception as error:
        return None, WorkerLost(driver.in_plain_words(error))


def main() -> None:
    driver.Driver.device_number = int(sys.argv[1])
    # A kernel's printf writes to standard output, so answers use a copy of it and printf is discarded.
    answers = os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
    calls: queue.SimpleQueue[Call] = queue.SimpleQueue()
    threading.Thread(target=_listen, args=(calls,), daemon=True).start()
    while True:
        pickle.dump(_answer(calls.get()), answers)
        answers.flush()


if __name__ == "__main__":
    main()
