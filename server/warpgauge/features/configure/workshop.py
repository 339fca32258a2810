"""Where one build is asked: its copy of the project, its environment and its time."""

from __future__ import annotations

import os
import shlex
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from warpgauge.base import process
from warpgauge.base.jobs import Job
from warpgauge.features.configure import read_only
from warpgauge.features.configure.request import Request
from warpgauge.features.configure.tree_copy import TreeCopy
from warpgauge.model import WarpgaugeError
from warpgauge.project.builds.machine import Machine

_LOOK_EVERY_S = 0.2


@dataclass
class Told:
    """What a build said. Its paths are still those of the copy."""

    commands: list[tuple[str, Sequence[str]]] = field(default_factory=list)  # each with its folder
    scripts: list[str] = field(default_factory=list)
    status: int = 0
    complaints: str = ""


@dataclass
class Workshop:
    request: Request
    script: str
    copy: TreeCopy
    temporary: Path
    kept: Path  # outlives the run, for the headers that the build generates
    machine: Machine
    pretended_arch: str | None  # None where there is a real GPU
    environment: Mapping[str, str]
    is_read_only: bool
    deadline: float
    job: Job
    say: Callable[[str], None]
    announced: list[str] = field(default_factory=list)
    stopped: str | None = None  # why a program was ended early

    @property
    def folder(self) -> str:
        """The script's folder in the copy."""
        return self.copy.of(os.path.dirname(self.script))

    def program(self, name: str) -> str:
        if found := shutil.which(name, path=self.environment["PATH"]):
            return os.path.abspath(found)
        raise WarpgaugeError(f"{name} was not found, and {os.path.basename(self.script)} needs it")

    def announce(self, words: Sequence[str]) -> None:
        self.announced.append(command := self.copy.original(shlex.join(words)))
        self.say(f"Running in a copy of {os.path.dirname(self.script)}: {command}")

    def run(
        self, words: Sequence[str], folder: str | None = None, env: Mapping[str, str] | None = None
    ) -> process.Finished:
        """A program that runs out of time is ended, and what it has printed is returned all the same."""
        if self.stopped:
            return process.Finished(1, b"", "")
        folder = folder or self.folder
        if self.is_read_only:
            writable = str(self.temporary), str(self.kept)
            words = [sys.executable, "-IS", read_only.__file__, self.copy.root, *writable, "--", *words]
        env = {**self.environment, **(env or {}), "PWD": folder}
        with tempfile.TemporaryFile() as out, tempfile.TemporaryFile() as err:
            # A build's own programs, such as Python with PyTorch, need more address space than a compiler.
            child = process.spawn(
                words, self.job, cwd=Path(folder), env=env, stdout=out, stderr=err, compiler_limits=False
            )
            try:
                with self.job.stopped_by(lambda: process.kill(child)):
                    while child.returncode is None and not self.stopped:
                        with suppress(subprocess.TimeoutExpired):
                            child.wait(_LOOK_EVERY_S)
                        self._check_limits(sum(os.fstat(each.fileno()).st_size for each in (out, err)))
            finally:
                process.end(child)
            out.seek(0)
            err.seek(0)
            return process.Finished(child.returncode, out.read(), err.read().decode(errors="replace"))

    def _check_limits(self, printed_bytes: int) -> None:
        if time.monotonic() > self.deadline:
            self.stopped = f"was stopped after {self.request.timeout_s} s; --timeout allows longer"
        elif printed_bytes > (most := self.job.settings.max_output_mb) * 2**20:
            self.stopped = f"was stopped after it printed {most} MB (the setting max_output_mb)"
