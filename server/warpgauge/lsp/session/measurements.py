"""The proposals that have been compiled for one state of a document, and the compiles that measure more."""

from __future__ import annotations

import asyncio
import logging
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import Future
from functools import partial

from warpgauge.base.jobs import Cancelled, Job, Priority
from warpgauge.model import MeasuredOption, Proposal, WarpgaugeError

log = logging.getLogger(__name__)
Measurer = Callable[[Sequence[Proposal], Job], Future[list[MeasuredOption]]]


def key_of(proposal: Proposal) -> str:
    """Identifies a proposal. The key stays the same when later stages add to the proposal's kernels."""
    kernel = proposal.instances[0]
    return repr((proposal.kind, proposal.path, proposal.edits, kernel.signature, kernel.arch))


class Measurements:
    def __init__(self) -> None:
        self.offered: dict[str, Proposal] = {}  # without an edit, by `key_of`
        self.refused: set[str] = set()  # the keys of those whose refusal the user has been told
        self._known: dict[str, MeasuredOption] = {}
        self._started: set[str] = set()
        self._job = Job().with_priority(Priority.BACKGROUND)
        self._turn = asyncio.Lock()
        self._tasks: list[asyncio.Future[None]] = []

    def of(self, proposal: Proposal) -> MeasuredOption | None:
        return self._known.get(key_of(proposal))

    def add(self, options: Iterable[MeasuredOption]) -> None:
        self._known.update((key_of(each.chosen_for or each.proposal), each) for each in options)

    def find_later(self, proposals: Iterable[Proposal], find: Measurer) -> None:
        """Starts measuring, at low priority, each proposal that is neither measured nor being measured."""
        if new := [each for each in proposals if not self.of(each) and key_of(each) not in self._started]:
            self._started.update(map(key_of, new))
            self._tasks.append(asyncio.ensure_future(self._find(partial(find, new), self._job)))

    async def _find(self, find: Callable[[Job], Future[list[MeasuredOption]]], job: Job) -> None:
        async with self._turn:
            try:
                job.check()
                self.add(await asyncio.wrap_future(find(job)))
            except WarpgaugeError as error:
                log.info("an action could not be measured: %s", error)
            except Cancelled:
                pass

    def stop(self) -> None:
        """Cancels the background compiles. Finished compiles stay in the cache."""
        self._job.cancel()
        self._job, self._started = Job().with_priority(Priority.BACKGROUND), set()
