"""Has a worker compile the workspace for the list of kernels, and asks the user before a large compile."""

from __future__ import annotations

import asyncio
import os
from dataclasses import replace

from lsprotocol import types
from pygls.exceptions import JsonRpcException

from warpgauge.base.jobs import Cancelled, Job
from warpgauge.features.workspace_scan import Coverage, ScanRequest
from warpgauge.lsp.session.list_watching import listed_documents
from warpgauge.lsp.session.progress import Progress
from warpgauge.lsp.session.server import Server
from warpgauge.lsp.tasks import workspace as tasks
from warpgauge.model import Consent
from warpgauge.project.tree import project_root
from warpgauge.source.units import is_header

_MOST_UNASKED = 20
_COMPILE, _CANCEL = "Compile", "Cancel"
_PROGRESS_AFTER_S = 0.3


class Scans:
    def __init__(self, server: Server) -> None:
        self._server = server
        self._one_at_a_time = asyncio.Lock()  # a second scan would compile the same files
        self._may_be_large = False  # the user has agreed, and has cancelled no scan since

    async def outcomes(self, watch: int | None) -> tasks.Outcomes:
        """Only a watched list asks first: it is an editor's, and it compiles again by itself."""
        async with self._one_at_a_time:
            try:
                while isinstance(result := await self._scan(watch), int):
                    await self._ask(result)
            except (Cancelled, asyncio.CancelledError):
                self._may_be_large = False
                raise
            return result

    async def _scan(self, watch: int | None) -> tasks.Outcomes | int:
        request = self._request(None if self._may_be_large or watch is None else _MOST_UNASKED)
        job, loop = Job(), asyncio.get_running_loop()
        progress = Progress(self._server, "Compiling the workspace", _PROGRESS_AFTER_S, job.cancel)

        def advance(counts: tuple[int, int]) -> None:
            loop.call_soon_threadsafe(progress.report, *counts)

        try:
            scan = self._server.workers.commands.submit_telling(advance, tasks.scan, job, request, watch)
            return await asyncio.wrap_future(scan)
        finally:
            job.cancel()
            progress.end()

    async def _ask(self, count: int) -> None:
        message = f"warpgauge: compile {count} files to list the workspace's kernels?"
        actions = [types.MessageActionItem(title) for title in (_COMPILE, _CANCEL)]
        try:
            chosen = await self._server.window_show_message_request_async(
                types.ShowMessageRequestParams(types.MessageType.Info, message, actions)
            )
        except JsonRpcException:  # this client cannot ask, and its user did want the list
            chosen = actions[0]
        if not chosen or chosen.title != _COMPILE:
            raise Cancelled
        self._may_be_large = True

    def _request(self, most_compiles: int | None) -> ScanRequest:
        server, base = self._server, self._server.snapshot("")
        # A scan is in the background already, so it asks the builds itself where that is allowed.
        roots = (project_root(os.path.join(folder, "_"), server.roots) for folder in server.roots)
        consent = Consent.SANDBOX if all(map(server.allows_builds, roots)) else Consent.NONE
        # An edit of a header may compile a whole workspace again: too much for each pause in typing.
        texts = {path: text for path, text in base.texts.items() if not is_header(path)}
        reports = {each.path: each.report for each in listed_documents(server) if each.report}
        opened = list(map(Coverage.of, reports.values()))
        return ScanRequest(replace(base, texts=texts, consent=consent), set(reports), opened, most_compiles)
