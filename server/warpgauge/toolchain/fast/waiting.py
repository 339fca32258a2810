"""Compilers that have read the headers and wait to fork for each edit. waiting.c runs inside them."""

from __future__ import annotations

import os
import select
import socket
import subprocess
import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from warpgauge.base import process
from warpgauge.base.inputs import Inputs
from warpgauge.base.jobs import Cancelled, Job
from warpgauge.base.process import Finished
from warpgauge.base.scratch import new_folder, remove, scratch
from warpgauge.settings import Settings

_CANCEL_POLL_S = 0.02


class Unavailable(Exception):
    """No compiler is waiting, so the caller has to start an ordinary compile."""


def build_library(compiler: str, job: Job) -> bytes:
    """waiting.c compiled as a shared library; empty if it does not compile."""
    with scratch() as folder:
        source = str(Path(__file__).with_suffix(".c"))
        argv = [compiler, "-x", "c", "-O1", "-shared", "-fPIC", source, "-o", "waiting.so", "-ldl"]
        return b"" if process.run(argv, job, cwd=folder).status else (folder / "waiting.so").read_bytes()


class Waiter:
    def __init__(self) -> None:
        self.folder = new_folder()
        self.lock = threading.Lock()
        self.last_used = time.monotonic()
        self.head = b""  # the compiler's output before it began to wait
        self.made_from: Inputs | None = None  # its user fills in these two
        self.files: frozenset[str] = frozenset()
        self.started_ns = time.time_ns()
        self._warnings: str | None = None
        self._process: subprocess.Popen[bytes] | None = None
        self._socket, self._theirs = socket.socketpair(socket.AF_UNIX, socket.SOCK_SEQPACKET)

    def start(self, argv: Sequence[str], env: Mapping[str, str], library: bytes, settings: Settings) -> None:
        self._name = Path(argv[0]).name
        (self.folder / "waiting.so").write_bytes(library)
        with self._theirs, open(self.folder / "out", "wb") as out, open(self.folder / "err", "wb") as err:
            # Never at low priority: the edits that it will serve are what the user waits for.
            self._process = process.spawn(
                argv,
                Job(settings),
                cwd=self.folder,
                env={**env, "LD_PRELOAD": "./waiting.so"},
                stdin=self._theirs.fileno(),
                stdout=out,
                stderr=err,
            )

    def wait_until_ready(self, job: Job) -> None:
        """Block until the headers are read.

        If the job is cancelled, the compiler reads on for the next edit.
        """
        if self._warnings is not None:
            return
        with process.time_limit(self._name, job, self.kill):
            while not select.select([self._socket], [], [], _CANCEL_POLL_S)[0]:
                job.check()
        if self._receive() != b"ready":
            raise Unavailable
        self.head = (self.folder / "out").read_bytes()
        self._warnings = os.fsdecode((self.folder / "err").read_bytes())

    def finish(self, rest: bytes, folder: Path, job: Job) -> Finished:
        """Fork the compiler to read `rest`, the code after the headers. Its files go into `folder`."""
        self.wait_until_ready(job)
        (folder / "rest").write_bytes(rest)
        self._send(os.fsencode(folder))
        with job.stopped_by(lambda: self._send(b"cancel")), process.time_limit(self._name, job, self.kill):
            answer = self._receive()
        if not answer or os.WIFSIGNALED(int(answer)):
            raise Unavailable
        warnings = f"{self._warnings}{os.fsdecode((folder / 'stderr').read_bytes())}"
        finished = Finished(
            os.waitstatus_to_exitcode(int(answer)), (folder / "stdout").read_bytes(), warnings
        )
        return process.checked(self._name, finished, job)

    def _send(self, message: bytes) -> None:
        with suppress(OSError):
            self._socket.send(message)

    def _receive(self) -> bytes:
        with suppress(OSError):
            return self._socket.recv(64)
        return b""

    def has_ended(self) -> bool:
        """Whether the compiler was killed or never started, so that its end of the socket is closed."""
        if not self._process:
            return True
        poller = select.poll()
        poller.register(self._socket, select.POLLHUP)
        return bool(poller.poll(0))

    def resident_bytes(self) -> int:
        """The resident memory of the compiler, plus that of the compiler driver that started it, if any."""
        total = 0
        with suppress(OSError):
            pid = self._process.pid if self._process else 0
            for member in [pid, *Path(f"/proc/{pid}/task/{pid}/children").read_text().split()]:
                total += int(Path(f"/proc/{member}/statm").read_text().split()[1]) * os.sysconf(
                    "SC_PAGE_SIZE"
                )
        return total

    def kill(self) -> None:
        if self._process:
            process.kill(self._process)

    def close(self) -> None:
        if self._process:
            process.end(self._process)
            self._process = None
        self._socket.close()
        self._theirs.close()
        remove(self.folder)


class WaitingRoom:
    """Keeps the most recently used waiting compilers, within limits on memory and idle time."""

    def __init__(self) -> None:
        self._waiters: dict[object, Waiter] = {}
        self._lock = threading.Lock()
        self._timer: threading.Timer | None = None
        self._sizes: dict[int, int] = {}  # by the hash of a key, of those that were too large to keep

    @contextmanager
    def borrow(self, key: object, start: Callable[[Waiter], None], job: Job) -> Iterator[Waiter]:
        if _crowds_out_others(self._sizes.get(hash(key), 0), job.settings):
            raise Unavailable
        with self._lock:
            is_new = key not in self._waiters
            waiter = self._waiters[key] = self._waiters.get(key) or Waiter()
            if is_new:
                waiter.lock.acquire()
        while not is_new and not waiter.lock.acquire(timeout=_CANCEL_POLL_S):
            job.check()
        try:
            if is_new:
                start(waiter)
            elif self._waiters.get(key) is not waiter:
                raise Unavailable
            waiter.wait_until_ready(job)
            yield waiter
        except Cancelled:
            raise
        except BaseException:
            self._dismiss(key, waiter)
            raise
        finally:
            waiter.last_used = time.monotonic()
            waiter.lock.release()
            self._trim(job.settings)

    def _dismiss(self, key: object, waiter: Waiter) -> None:
        with self._lock:
            if self._waiters.get(key) is waiter:
                del self._waiters[key]
        waiter.close()

    def _trim(self, settings: Settings) -> None:
        with self._lock:
            newest_first = sorted(self._waiters.items(), key=lambda item: -item[1].last_used)
        total = 0
        for key, waiter in newest_first:
            size = waiter.resident_bytes()
            is_idle = time.monotonic() - waiter.last_used >= settings.waiting_idle_s
            if is_too_large := _crowds_out_others(size, settings):
                self._sizes[hash(key)] = size
            is_too_large |= total + size > settings.waiting_memory_mb * 2**20
            if waiter.lock.acquire(blocking=False):
                # One that has ended weighs nothing here, but the server still holds its headers.
                if waiter.has_ended() or is_idle or is_too_large:
                    self._dismiss(key, waiter)
                    size = 0
                waiter.lock.release()
            total += size
        with self._lock:
            if self._timer:
                self._timer.cancel()
            if self._waiters:
                self._timer = threading.Timer(settings.waiting_idle_s, self._trim, [settings])
                self._timer.daemon = True
                self._timer.start()

    def close(self) -> None:
        self._trim(Settings(waiting_idle_s=0))


def _crowds_out_others(size: int, settings: Settings) -> bool:
    """A cicc must leave room for its preprocessor, which every edit's first figures need."""
    return size > settings.waiting_memory_mb * 2**20 * 2 / 3
