"""Runs one program in the sandbox, or with only its limit of time where the system has none."""

from __future__ import annotations

import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import IO

from warpgauge.base.jobs import Job
from warpgauge.base.process import end, kill, spawn
from warpgauge.base.sandbox import system_calls
from warpgauge.base.sandbox.access import DEVICES, system_folders
from warpgauge.base.scratch import scratch
from warpgauge.model import WarpgaugeError

NETWORK = "NETWORK"
_SUPERVISOR = str(Path(__file__).with_name("supervisor.py"))
_MOST_PROCESSES = 512
_MOST_DISK_BYTES = 8 * 2**30
_MOST_OUTPUT_BYTES = 16 * 2**20
_GRACE_S = 5


@dataclass(frozen=True)
class Sandbox:
    readable: tuple[str, ...]
    writable: str
    # A process with this NAME=VALUE is excused for a failed write or connection.
    excuse: str = "="


@dataclass(frozen=True)
class Ended:
    status: int
    output: str = ""  # both streams; only the end, if they are long
    stopped_by: str = ""  # the limit that it reached: time, memory, processes or disk
    looked_at: Mapping[str, bool] = field(default_factory=dict)  # each path, and whether it was opened
    # The paths that were hidden or that it could not write, and NETWORK; each with whether that is excused.
    refused: Mapping[str, bool] = field(default_factory=dict)


@cache
def is_available() -> bool:
    """Tried out, since a container or a hardened kernel can refuse any of the parts."""
    if sys.platform != "linux" or not system_calls.numbers():
        return False
    with scratch() as folder:
        try:
            sandbox = Sandbox(tuple(system_folders()), str(folder))
            return run(["/bin/sh", "-c", ": > file"], str(folder), {}, sandbox, 60, Job()).status == 0
        except WarpgaugeError:
            return False


def run(
    argv: Sequence[str],
    folder: str,
    environment: Mapping[str, str],
    sandbox: Sandbox | None,
    seconds: float,
    job: Job,
) -> Ended:
    """No process of the program is left afterwards. `argv[0]` is a full path."""
    with (
        scratch() as own,
        tempfile.NamedTemporaryFile("ab+", dir=sandbox.writable if sandbox else own) as output,
    ):
        # By this a program can tell whether its output has been redirected.
        environment = {**environment, "WARPGAUGE_OUTPUT": output.name}
        if sandbox:
            plan, report = own / "plan", own / "report"
            plan.write_text(json.dumps(_plan(argv, folder, environment, sandbox, seconds, job)))
            words = [sys.executable, "-I", "-S", _SUPERVISOR, str(plan), str(report)]
            status = _wait(words, folder, output, seconds + _GRACE_S, job)
        else:
            variables = (f"{name}={value}" for name, value in environment.items())
            words = ["/usr/bin/env", "-i", *variables, "/bin/sh", "-c", 'exec "$@" < /dev/null', "sh", *argv]
            status = _wait(words, folder, output, seconds, job)
        output.seek(max(0, output.seek(0, os.SEEK_END) - _MOST_OUTPUT_BYTES))
        printed = os.fsdecode(output.read())
        if status is None:
            return Ended(1, printed, "time")
        if not sandbox:
            return Ended(status, printed)
        if not report.exists():
            raise WarpgaugeError(f"the sandbox failed: {printed.strip()[-300:]}")
        return Ended(output=printed, **json.loads(report.read_text()))


def _wait(words: Sequence[str], folder: str, output: IO[bytes], seconds: float, job: Job) -> int | None:
    """None if the time ran out. The pipe closes when warpgauge ends, in whichever way."""
    process = spawn(
        words,
        job,
        cwd=Path(folder),
        stdin=subprocess.PIPE,
        stdout=output,
        stderr=output,
        compiler_limits=False,
    )
    try:
        with job.stopped_by(lambda: kill(process)):
            return process.wait(seconds)
    except subprocess.TimeoutExpired:
        return None
    finally:
        end(process)
        if process.stdin:
            process.stdin.close()


def _plan(
    argv: Sequence[str],
    folder: str,
    environment: Mapping[str, str],
    sandbox: Sandbox,
    seconds: float,
    job: Job,
) -> dict[str, object]:
    return {
        "argv": argv,
        "folder": folder,
        "environment": environment,
        "readable": sandbox.readable,
        "writable": [sandbox.writable, *DEVICES],
        "excuse": sandbox.excuse,
        "numbers": system_calls.numbers(),
        "filter": system_calls.filter_program().hex(),
        "seconds": seconds,
        "processes": _MOST_PROCESSES,
        "memory_bytes": job.settings.compiler_memory_mb * 2**20,
        "file_bytes": job.settings.max_output_mb * 2**20,
        "disk_bytes": _MOST_DISK_BYTES,
    }
