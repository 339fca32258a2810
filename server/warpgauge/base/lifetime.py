"""How one of our processes begins and ends."""

from __future__ import annotations

import logging
import os
import signal
import socket
import sys
import threading
from typing import NoReturn

from warpgauge.base import process, scratch, workers


def log_to_stderr() -> None:
    logging.basicConfig(stream=sys.stderr, level=logging.INFO, format="%(asctime)s %(message)s")


def leave_on_signals(*names: str) -> None:
    """Python's handlers wait for the main thread, which may sleep on if another thread took the signal."""
    numbers = {getattr(signal, name) for name in names if hasattr(signal, name)}
    reading, writing = socket.socketpair()
    writing.setblocking(False)
    signal.set_wakeup_fd(writing.detach())
    for number in numbers:
        signal.signal(number, lambda *_: None)

    def wait() -> None:
        while (number := reading.recv(1)[0]) not in numbers:
            pass
        leave(128 + number)

    threading.Thread(target=wait, daemon=True).start()


def leave(status: int) -> NoReturn:
    """Cleans up and exits, without waiting for threads that are blocked or still computing."""
    process.kill_all()
    workers.end_all()
    scratch.sweep_own()
    os._exit(status)
