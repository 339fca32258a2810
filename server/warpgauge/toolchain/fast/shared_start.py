"""Shares waiting compilers among many files, which is possible as all begin with cuda_runtime.h."""

from __future__ import annotations

import itertools
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

from warpgauge.base.jobs import Job
from warpgauge.toolchain.fast.waiting import WaitingRoom
from warpgauge.toolchain.fast.waiting_front_end import WaitingFrontEnd
from warpgauge.toolchain.front_end import FrontEnd, Preprocessed, Translated
from warpgauge.toolchain.plan import Plan, for_any_file
from warpgauge.toolchain.staging.copies import Copies
from warpgauge.toolchain.staging.staged import HOOK, Staged


class Lanes:
    """A waiting compiler serves one file at a time, so each file takes the lowest free lane number."""

    def __init__(self) -> None:
        self._taken: set[tuple[object, int]] = set()
        self._lock = threading.Lock()

    @contextmanager
    def one_for(self, command: object) -> Iterator[int]:
        with self._lock:
            number = next(each for each in itertools.count() if (command, each) not in self._taken)
            self._taken.add((command, number))
        try:
            yield number
        finally:
            self._taken.discard((command, number))


class SharedFrontEnd(FrontEnd):
    def __init__(self, plan: Plan, job: Job, room: WaitingRoom, library: bytes, lanes: Lanes) -> None:
        super().__init__(plan, job)
        self._room, self._library, self._lanes = room, library, lanes

    def preprocess(self, staged: Staged) -> Preprocessed:
        if not isinstance(staged, Copies):
            return super().preprocess(staged)
        (main, text), *others = staged.files.items()
        whole = replace(staged, files={main: f'#include "{HOOK}"\n', **dict(others)}, rest=text, heads={})
        with self._lanes.one_for(self.plan.preprocess) as lane:
            return WaitingFrontEnd(self.plan, self.job, self._room, self._library, lane).preprocess(whole)

    def translate(self, source: Preprocessed) -> Translated:
        # Files that are linked need names of their own for their static symbols.
        if "--device-c" in self.plan.translate:
            return super().translate(source)
        plan = for_any_file(self.plan)
        with self._lanes.one_for(plan.translate) as lane:
            return WaitingFrontEnd(plan, self.job, self._room, self._library, lane).translate(source)
