"""A front end that forks waiting compilers, and starts plain ones where there are none."""

from __future__ import annotations

from contextlib import AbstractContextManager, suppress

from warpgauge.base.inputs import still_hold
from warpgauge.base.jobs import Job
from warpgauge.base.scratch import scratch
from warpgauge.source.line_markers import files_in
from warpgauge.toolchain.fast.waiting import Unavailable, Waiter, WaitingRoom
from warpgauge.toolchain.front_end import INPUT, FrontEnd, Preprocessed, Translated
from warpgauge.toolchain.plan import Plan
from warpgauge.toolchain.staging.copies import Copies
from warpgauge.toolchain.staging.lookups import inputs_of
from warpgauge.toolchain.staging.staged import HOOK, Staged


class WaitingFrontEnd(FrontEnd):
    def __init__(self, plan: Plan, job: Job, room: WaitingRoom, library: bytes, lane: int = 0) -> None:
        super().__init__(plan, job)
        self._room, self._library, self._lane = room, library, lane
        self.fell_back = False

    def preprocess(self, staged: Staged) -> Preprocessed:
        # The first try may find a waiting compiler that is dead, or whose headers have since changed.
        if not isinstance(staged, Copies):
            self.fell_back = True
            return super().preprocess(staged)
        for _ in range(2):
            try:
                return self._preprocess(staged)
            except _Outdated:
                continue
            except Unavailable:
                break
        self.fell_back = True
        return super().preprocess(staged)

    def _preprocess(self, staged: Copies) -> Preprocessed:
        def start(waiter: Waiter) -> None:
            argv = staged.command(self.plan.preprocess, waiter.folder)
            env = {**self.plan.env, "WARPGAUGE_WAIT_AT_OPEN": str(waiter.folder / HOOK)}
            # If the edited file is included twice, the second include must fail and not read old text.
            (waiter.folder / HOOK).unlink()
            waiter.start(argv, env, self._library, self.job.settings)

        key = (
            self.plan.preprocess,
            self.plan.programs,
            tuple(staged.files.items()),
            staged.unit.missing_headers,
            self._lane,
        )
        with scratch() as folder, self._room.borrow(key, start, self.job) as waiter:
            if waiter.made_from is None:
                # Remove the temporary folder's name, so that equal headers give equal text and share a cicc.
                waiter.head = waiter.head.replace(waiter.folder.name.encode(), b"warpgauge-0-0-0")
                # It has read the copies up to the cut. What follows is recorded with each compile.
                waiter.made_from = inputs_of(
                    waiter.head, staged, self.plan, waiter.started_ns, texts=staged.heads
                )
                waiter.files = frozenset(files_in(waiter.head))
            if not still_hold(waiter.made_from):
                raise _Outdated
            finished = waiter.finish(staged.rest.encode(errors="replace"), folder, self.job)
        if finished.status:
            raise Unavailable
        inputs = waiter.made_from | inputs_of(finished.stdout, staged, self.plan, staged.started_ns)
        files = waiter.files.union(files_in(finished.stdout), staged.texts)
        return Preprocessed(waiter.head, finished.stdout, files, self._recorded(staged, inputs))

    def translate(self, source: Preprocessed) -> Translated:
        try:
            return self._translate(source)
        except Unavailable:
            self.fell_back = True
            return super().translate(source)

    def prepare(self, source: Preprocessed) -> None:
        with suppress(Unavailable), self._translator_after(source):
            pass

    def _translate(self, source: Preprocessed) -> Translated:
        with scratch() as folder:
            with self._translator_after(source) as waiter:
                finished = waiter.finish(source.rest, folder, self.job)
            return self._output(finished, folder)

    def _translator_after(self, source: Preprocessed) -> AbstractContextManager[Waiter]:
        def start(waiter: Waiter) -> None:
            (waiter.folder / INPUT).write_bytes(source.head)
            env = {**self.plan.env, "WARPGAUGE_WAIT_AT_END": INPUT}
            waiter.start(self._translator(), env, self._library, self.job.settings)

        if not source.head:
            raise Unavailable
        key = (self.plan.translate, self.plan.programs, source.head, self._lane)
        return self._room.borrow(key, start, self.job)


class _Outdated(Unavailable):
    """The waiter has read files that have changed since."""
