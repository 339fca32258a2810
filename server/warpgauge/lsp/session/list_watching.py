"""Tells the client, once, when the list of kernels that it last got is out of date."""

from __future__ import annotations

import asyncio
from contextlib import suppress
from dataclasses import dataclass

from warpgauge.base.jobs import Job
from warpgauge.base.workers import WorkerDied
from warpgauge.lsp.session.document import Document
from warpgauge.lsp.session.server import Server
from warpgauge.lsp.tasks import workspace as tasks
from warpgauge.model import Report, Snapshot

_EVERY_S = 1.0
_SHARE_OF_TIME = 0.05


def listed_documents(server: Server) -> list[Document]:
    """An editor keeps a file open after it was deleted or moved away."""
    return [each for each in server.documents.values() if not each.is_deleted]


@dataclass(frozen=True)
class OpenState:
    base: Snapshot
    outcomes: dict[str, tuple[Report | None, str | None]]


class ListWatcher:
    def __init__(self, server: Server) -> None:
        self._server = server
        self._task: asyncio.Future[None] | None = None

    def open_state(self) -> OpenState:
        outcomes = {each.uri: (each.report, each.failure) for each in listed_documents(self._server)}
        return OpenState(self._server.snapshot(""), outcomes)

    def start(self, before: OpenState, scan: int | None) -> None:
        """`scan` is the number of the workspace's scan, if the list has one."""
        self.stop()
        self._task = asyncio.ensure_future(self._watch(before, scan))

    def stop(self) -> None:
        if self._task:
            self._task.cancel()

    async def _watch(self, before: OpenState, scan: int | None) -> None:
        has_changed, seconds, worker = False, 0.0, self._server.workers.commands
        while not has_changed:
            await asyncio.sleep(max(_EVERY_S, seconds / _SHARE_OF_TIME))
            has_changed = self._open_files_differ(before)
            if scan is not None and not has_changed:
                with suppress(WorkerDied):  # its successor will not know the scan
                    has_changed, seconds = await asyncio.wrap_future(
                        worker.submit(tasks.has_changed, Job(), scan)
                    )
        self._server.protocol.notify("warpgauge/kernelsChanged", {})

    def _open_files_differ(self, before: OpenState) -> bool:
        now = self.open_state()
        if (now.base.options, now.base.roots) != (before.base.options, before.base.roots):
            return True
        return now.outcomes != before.outcomes
