"""Progress in the editor, for work that turns out to be long."""

from __future__ import annotations

import asyncio
import uuid
from collections.abc import Callable

from lsprotocol import types
from pygls.exceptions import JsonRpcException

from warpgauge.lsp.session.server import Server


class Progress:
    def __init__(
        self, server: Server, title: str, after_s: float, cancel: Callable[[], None] | None = None
    ) -> None:
        self._server, self._token, self._shown = server, str(uuid.uuid4()), False
        self._ended = not server.client_can("window.work_done_progress")
        self._showing = asyncio.ensure_future(self._show(title, after_s, cancel))

    async def _show(self, title: str, after_s: float, cancel: Callable[[], None] | None) -> None:
        await asyncio.sleep(after_s)
        progress = self._server.work_done_progress
        try:
            if not self._ended:
                await progress.create_async(self._token)
        except JsonRpcException:
            return
        if self._ended:
            progress.tokens.pop(self._token, None)
            return
        self._shown = True
        progress.begin(self._token, types.WorkDoneProgressBegin(title=title, cancellable=cancel is not None))
        if cancel:
            progress.tokens[self._token].add_done_callback(lambda _: cancel())

    def report(self, done: int, total: int) -> None:
        if self._shown and not self._ended:
            news = types.WorkDoneProgressReport(message=f"{done}/{total}", percentage=100 * done // total)
            self._server.work_done_progress.report(self._token, news)

    def end(self) -> None:
        if self._shown and not self._ended:
            self._server.work_done_progress.end(self._token, types.WorkDoneProgressEnd())
        self._ended = True
