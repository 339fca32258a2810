"""Text and flags in, PTX out: by starting the compilers, or by forking ones that wait."""

from __future__ import annotations

import os
from contextlib import AbstractContextManager, suppress
from dataclasses import dataclass
from pathlib import Path

from warpgauge.toolchain.assembler import failure
from warpgauge.toolchain.files import stamps, unchanged
from warpgauge.toolchain.plan import Plan
from warpgauge.toolchain.preprocessed import files_in
from warpgauge.toolchain.process import Finished, Job, run
from warpgauge.toolchain.scratch import scratch
from warpgauge.toolchain.staging import HOOK, Staged
from warpgauge.toolchain.waiting import Unavailable, Waiter, WaitingRoom

_INPUT = "unit.ii"
_OUTPUT = "unit.ptx"
# Host code that is set aside can bring more than the usual hundred errors.
_ALL_ERRORS = ("--error_limit", "500")


@dataclass(frozen=True)
class Preprocessed:
    """`head` is what an edit does not change."""

    head: bytes
    rest: bytes
    files: frozenset[str]


class FrontEnd:
    """The plain path. Both steps raise CompileFailure for code that is wrong."""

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
            (folder / _INPUT).write_bytes(source.head + source.rest)
            return self._output(run(self._translator(), self.job, cwd=folder, env=self.plan.env), folder)

    def _translator(self) -> list[str]:
        return [self.plan.translate[0], *_ALL_ERRORS, *self.plan.translate[1:], _INPUT, "-o", _OUTPUT]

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


class WaitingFrontEnd(FrontEnd):
    def __init__(self, plan: Plan, job: Job, room: WaitingRoom, library: bytes, lane: int = 0) -> None:
        super().__init__(plan, job)
        self._room, self._library, self._lane = room, library, lane
        self.fell_back = False

    def preprocess(self, staged: Staged) -> Preprocessed:
        # The first try may find a waiter that is dead, or that has read a header since changed.
        for _ in range(2):
            try:
                return self._preprocess(staged)
            except _Outdated:
                continue
            except Unavailable:
                break
        self.fell_back = True
        return super().preprocess(staged)

    def _preprocess(self, staged: Staged) -> Preprocessed:
        def start(waiter: Waiter) -> None:
            argv = [*self.plan.preprocess, *staged.write(waiter.folder)]
            env = {**self.plan.env, "WARPGAUGE_WAIT_AT_OPEN": str(waiter.folder / HOOK)}
            # Should the focus be included twice, the second time must fail and not read old text.
            (waiter.folder / HOOK).unlink()
            waiter.start(argv, env, self._library, self.job.settings)

        key = (self.plan.preprocess, self.plan.programs, tuple(staged.files.items()), self._lane)
        with scratch() as folder, self._room.borrow(key, start, self.job) as waiter:
            if waiter.made_from is None:
                # Without the folder's name, the same headers give the same head and share a cicc.
                waiter.head = waiter.head.replace(waiter.folder.name.encode(), b"warpgauge-0-0-0")
                waiter.made_from = stamps(files_in(waiter.head) - staged.originals.keys() | staged.absent)
            edited_meanwhile = any(
                each and each[0] >= waiter.started_ns for each in waiter.made_from.values()
            )
            if edited_meanwhile or not unchanged(waiter.made_from):
                raise _Outdated
            finished = waiter.finish(staged.rest.encode(errors="replace"), folder, self.job)
            read = {path for path, known in waiter.made_from.items() if known}
        if finished.status:
            raise Unavailable
        files = frozenset(read | files_in(finished.stdout) | staged.originals.keys())
        return Preprocessed(waiter.head, finished.stdout, files)

    def translate(self, source: Preprocessed) -> str:
        try:
            return self._translate(source)
        except Unavailable:
            self.fell_back = True
            return super().translate(source)

    def prepare(self, source: Preprocessed) -> None:
        with suppress(Unavailable), self._translator_after(source):
            pass

    def _translate(self, source: Preprocessed) -> str:
        with scratch() as folder:
            with self._translator_after(source) as waiter:
                finished = waiter.finish(source.rest, folder, self.job)
            return self._output(finished, folder)

    def _translator_after(self, source: Preprocessed) -> AbstractContextManager[Waiter]:
        def start(waiter: Waiter) -> None:
            (waiter.folder / _INPUT).write_bytes(source.head)
            env = {**self.plan.env, "WARPGAUGE_WAIT_AT_END": _INPUT}
            waiter.start(self._translator(), env, self._library, self.job.settings)

        if not source.head:
            raise Unavailable
        key = (self.plan.translate, self.plan.programs, source.head, self._lane)
        return self._room.borrow(key, start, self.job)


class _Outdated(Unavailable):
    """The waiter has read files that have changed since."""
