"""Text and flags in, PTX out."""

from __future__ import annotations

import os
from dataclasses import dataclass
from pathlib import Path

from warpgauge.base.jobs import Job
from warpgauge.base.process import Finished, run
from warpgauge.base.scratch import scratch
from warpgauge.source.line_markers import files_in
from warpgauge.toolchain.assembler import failure
from warpgauge.toolchain.plan import Plan
from warpgauge.toolchain.staging import Staged

INPUT = "unit.ii"
_OUTPUT = "unit.ptx"
# Broken host code can give more than the default limit of 100 errors, and recovery needs them all.
_ALL_ERRORS = ("--error_limit", "500")


@dataclass(frozen=True)
class Preprocessed:
    """Preprocessed text in two parts: `head`, the includes that edits leave unchanged, and the `rest`."""

    head: bytes
    rest: bytes
    files: frozenset[str]


class FrontEnd:
    """Runs the preprocessor and cicc with no shortcuts. Both steps raise CompileFailure for wrong code."""

    def __init__(self, plan: Plan, job: Job) -> None:
        self.plan, self.job = plan, job

    def preprocess(self, staged: Staged) -> Preprocessed:
        with scratch() as folder:
            finished = run(
                [*self.plan.preprocess, *staged.write(folder)], self.job, cwd=folder, env=self.plan.env
            )
        if finished.status:
            raise failure("the preprocessor", finished.stderr)
        return Preprocessed(b"", finished.stdout, frozenset(files_in(finished.stdout)))

    def translate(self, source: Preprocessed) -> str:
        with scratch() as folder:
            (folder / INPUT).write_bytes(source.head + source.rest)
            return self._output(run(self._translator(), self.job, cwd=folder, env=self.plan.env), folder)

    def _translator(self) -> list[str]:
        return [self.plan.translate[0], *_ALL_ERRORS, *self.plan.translate[1:], INPUT, "-o", _OUTPUT]

    def _output(self, finished: Finished, folder: Path) -> str:
        if finished.status:
            raise failure(os.path.basename(self.plan.translate[0]), finished.stderr + finished.text)
        return os.fsdecode((folder / _OUTPUT).read_bytes())


class HostFrontEnd(FrontEnd):
    """Gives the C++ that cudafe++ makes of the host code, in place of PTX."""

    def _translator(self) -> list[str]:
        return super()._translator()[:-2]

    def _output(self, finished: Finished, folder: Path) -> str:
        if finished.status == 0:
            (folder / "unit.cudafe1.cpp").rename(folder / _OUTPUT)
        return super()._output(finished, folder)
