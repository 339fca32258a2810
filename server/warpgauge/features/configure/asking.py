"""Asks the builds of a project, one after the other, until one compiles what was asked about."""

from __future__ import annotations

import os
import shutil
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

from warpgauge.base.cache import cache_folder
from warpgauge.base.jobs import Job
from warpgauge.base.scratch import new_folder, remove
from warpgauge.features.configure import read_only
from warpgauge.features.configure.ask_cmake import ask_cmake
from warpgauge.features.configure.ask_make import ask_make
from warpgauge.features.configure.ask_setup_py import ask_setup_py
from warpgauge.features.configure.harvest import answer_from
from warpgauge.features.configure.keeping import store, stored_for
from warpgauge.features.configure.request import Request, Script, System, scripts_for
from warpgauge.features.configure.stand_ins import write_stand_ins
from warpgauge.features.configure.tree_copy import TreeCopy, stamps_in
from warpgauge.features.configure.workshop import Workshop
from warpgauge.gpu.devices import local_gpu
from warpgauge.model import WarpgaugeError
from warpgauge.project.builds.machine import Machine, machine_for
from warpgauge.project.configured import state_folder

_ASKERS = {System.CMAKE: ask_cmake, System.MAKE: ask_make, System.SETUP_PY: ask_setup_py}
_LINES_OF_COMPLAINT = 15


@dataclass(frozen=True)
class Attempt:
    script: Script
    commands: tuple[str, ...] = ()  # those that were run
    files: tuple[str, ...] = ()  # the CUDA files that it gave commands for
    failure: str | None = None  # completes "CMakeLists.txt …"
    complaints: str = ""
    is_stored: bool = False
    earlier_stays: bool = False
    kept_out: tuple[str, ...] = ()  # written into the copy
    written: tuple[str, ...] = ()  # into the project itself
    pretended_arch: str | None = None


@dataclass(frozen=True)
class Outcome:
    request: Request
    attempts: tuple[Attempt, ...]
    not_asked: tuple[Script, ...]

    @property
    def has_succeeded(self) -> bool:
        return _serves(self.attempts[-1], self.request)


def configure(request: Request, job: Job, say: Callable[[str], None]) -> Outcome:
    """`say` is told each command before it runs."""
    scripts, attempts = scripts_for(request), list[Attempt]()
    machine, deadline = machine_for(job.settings), time.monotonic() + request.timeout_s
    for script in scripts:
        # One build's options mean nothing to another kind.
        if attempts and request.arguments and script.system != attempts[0].script.system:
            continue
        earlier = stored_for(script.path) if request.repeats_arguments else None
        own = replace(request, arguments=earlier.arguments) if earlier else request
        try:
            attempts.append(_attempt(script, own, machine, deadline, job, say))
        except WarpgaugeError as error:
            attempts.append(Attempt(script, failure=f"could not be asked: {error}"))
        if _serves(attempts[-1], request) or time.monotonic() > deadline:
            break
    asked = [attempt.script for attempt in attempts]
    return Outcome(request, tuple(attempts), tuple(each for each in scripts if each not in asked))


def _serves(attempt: Attempt, request: Request) -> bool:
    return attempt.is_stored and request.is_met_by(attempt.files)


def _attempt(
    script: Script, request: Request, machine: Machine, deadline: float, job: Job, say: Callable[[str], None]
) -> Attempt:
    state_folder().mkdir(parents=True, exist_ok=True, mode=0o700)
    kept, temporary = Path(tempfile.mkdtemp(dir=state_folder(), prefix="build-")), new_folder().resolve()
    root, is_stored, is_read_only = request.root, False, read_only.is_available()
    ours = str(state_folder()), str(cache_folder()), str(temporary)
    try:
        (copy := TreeCopy(root, str(temporary / "copy"))).make(script.path, ours, job)
        arch = None if local_gpu(job.settings.gpu) else machine.gpu_arch
        environment = _environment(temporary, machine, arch, job)
        workshop = Workshop(
            request,
            script.path,
            copy,
            temporary,
            kept,
            machine,
            arch,
            environment,
            is_read_only,
            deadline,
            job,
            say,
        )
        before = {} if is_read_only else stamps_in(root, ours)
        told = _ASKERS[script.system](workshop)
        after = {} if is_read_only else stamps_in(root, ours)
        answer = answer_from(told, workshop, kept_out := sorted(copy.written()))
        job.check()
        is_stored = store(answer, request)
    finally:
        remove(temporary)
        if not is_stored:
            remove(kept)
    complaints = copy.original(told.complaints).strip().splitlines()[-_LINES_OF_COMPLAINT:]
    return Attempt(
        script,
        tuple(workshop.announced),
        tuple(sorted(answer.files)),
        workshop.stopped or (f"failed with status {told.status}" if told.status else None),
        "\n".join(complaints) if answer.has_failed or answer.was_refused else "",
        is_stored,
        earlier_stays=not is_stored and stored_for(script.path) is not None,
        kept_out=tuple(kept_out),
        written=tuple(sorted(path for path in before | after if before.get(path) != after.get(path))),
        pretended_arch=arch,
    )


def _environment(temporary: Path, machine: Machine, pretended_arch: str | None, job: Job) -> dict[str, str]:
    (programs := temporary / "bin").mkdir()
    (temporary / "tmp").mkdir()
    if pretended_arch:
        write_stand_ins(programs, pretended_arch)
    path = [str(programs), *os.get_exec_path()]
    if job.settings.nvcc or not shutil.which("nvcc"):
        path.insert(1, os.path.dirname(machine.nvcc))
    return {
        "PATH": os.pathsep.join(path),
        "TMPDIR": str(temporary / "tmp"),
        "PYTHONDONTWRITEBYTECODE": "1",
        "GIT_OPTIONAL_LOCKS": "0",
        # Those of a make that runs warpgauge are not for this build.
        "MAKEFLAGS": "",
        "MAKELEVEL": "0",
    }
