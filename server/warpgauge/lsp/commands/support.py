"""What the commands of workspace/executeCommand have in common."""

from __future__ import annotations

import asyncio
import re
from collections.abc import Awaitable, Callable
from functools import cache
from typing import Any, TypeVar

from lsprotocol import types
from pygls.exceptions import JsonRpcException, JsonRpcRequestCancelled

from warpgauge.base.jobs import Cancelled, Job, Priority
from warpgauge.base.scratch import new_folder
from warpgauge.lsp.session.progress import Progress
from warpgauge.lsp.session.server import Server
from warpgauge.model import WarpgaugeError

Argument = dict[str, Any]
Handler = Callable[[Argument], Awaitable[object]]
Result = TypeVar("Result")
_PROGRESS_AFTER_S = 0.3
_SUFFIXES = {"shell": "sh", "text": "txt", "table": "txt"}
_pages_folder = cache(new_folder)


def command(server: Server, name: str) -> Callable[[Handler], None]:
    """Registers `warpgauge.<name>`. A WarpgaugeError becomes an error response for the user."""

    def register(handler: Handler) -> None:
        @server.command(f"warpgauge.{name}")
        async def execute(*arguments: Any) -> object:
            try:
                return await handler(arguments[0] if arguments and isinstance(arguments[0], dict) else {})
            except WarpgaugeError as error:
                message = server.as_shown(str(error))
                raise JsonRpcException(message, types.LSPErrorCodes.RequestFailed.value) from None
            except Cancelled:
                raise JsonRpcRequestCancelled("cancelled") from None

    return register


async def in_thread(server: Server, title: str, work: Callable[[Job], Result]) -> Result:
    """Runs `work` in a thread and shows progress. Cancelling the progress or the request stops the work."""
    job = Job()
    progress = Progress(server, title, _PROGRESS_AFTER_S, job.cancel)
    try:
        return await asyncio.to_thread(work, job)
    except asyncio.CancelledError:
        job.cancel()
        raise
    finally:
        progress.end()


async def in_background(work: Callable[[Job], Result]) -> Result:
    """For work that the user did not ask for: it shows no progress, and gives way to other compiles."""
    job = Job().with_priority(Priority(background=True))
    try:
        return await asyncio.to_thread(work, job)
    except asyncio.CancelledError:
        job.cancel()
        raise


def page(server: Server, title: str, language: str, text: str) -> Argument:
    """The result of a command that shows text. A client that does not show pages is sent a file."""
    title, text = server.as_shown(title), server.as_shown(text)
    if not server.client_can("experimental.warpgauge.pages") and server.client_can(
        "window.show_document.support"
    ):
        file = (
            _pages_folder()
            / f"{re.sub(r'[^A-Za-z0-9_]+', '-', title)[:80]}.{_SUFFIXES.get(language, language)}"
        )
        file.write_text(text, encoding="utf-8", errors="replace")
        server.window_show_document(types.ShowDocumentParams(file.as_uri(), take_focus=True))
    return {"title": title, "language": language, "text": text}
