"""Tells the client, once, when the list of kernels that it last got is out of date."""

from __future__ import annotations

import asyncio
import time
from dataclasses import dataclass

from warpgauge.base.inputs import still_hold
from warpgauge.features.workspace_scan import Scan, Sources
from warpgauge.lsp.session.document import Document
from warpgauge.lsp.session.server import Server
from warpgauge.model import Report, Snapshot
from warpgauge.source.units import is_header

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

    def start(self, before: OpenState, scan: Scan | None) -> None:
        self.stop()
        self._task = asyncio.ensure_future(self._watch(before, scan))

    def stop(self) -> None:
        if self._task:
            self._task.cancel()

    async def _watch(self, before: OpenState, scan: Scan | None) -> None:
        disk, pause = _Disk(before.base, scan) if scan else None, _EVERY_S
        while True:
            await asyncio.sleep(pause)
            if self._open_files_differ(before, is_scanned=scan is not None):
                break
            if disk is not None and await asyncio.to_thread(disk.differs):
                break
            pause = max(_EVERY_S, (disk.seconds if disk else 0) / _SHARE_OF_TIME)
        self._server.protocol.notify("warpgauge/kernelsChanged", {})

    def _open_files_differ(self, before: OpenState, is_scanned: bool) -> bool:
        server, documents = self._server, listed_documents(self._server)
        if (server.options, server.roots) != (before.base.options, before.base.roots):
            return True
        return before.outcomes.keys() != {each.uri for each in documents} or any(
            before.outcomes[each.uri] != (each.report, each.failure)
            for each in documents
            # An edit of a header may compile a whole workspace again: too much for each pause in typing.
            if not (is_scanned and each.differs_from_disk and is_header(each.path))
        )


class _Disk:
    def __init__(self, base: Snapshot, scan: Scan) -> None:
        self._base, self._sources, self._inputs = base, scan.sources, scan.inputs
        self.seconds = 0.0  # that the last look took

    def differs(self) -> bool:
        started, paths = time.thread_time(), self._sources.paths
        if not still_hold(self._sources.folders):
            self._sources = Sources.of(self._base)
        differs = self._sources.paths != paths or not still_hold(self._inputs)
        self.seconds = time.thread_time() - started
        return differs
