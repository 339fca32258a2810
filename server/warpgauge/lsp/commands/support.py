"""What the commands of workspace/executeCommand have in common."""

from __future__ import annotations

import asyncio
import re
from collections.abc import Awaitable, Callable
from concurrent.futures import Future
from functools import cache
from typing import Any, TypeVar

from lsprotocol import types
from pygls.exceptions import JsonRpcException, JsonRpcRequestCancelled

from warpgauge.base.jobs import Cancelled, Job, Priority
from warpgauge.base.scratch import new_folder
from warpgauge.lsp.handlers.inlay_hints import hint_for
from warpgauge.lsp.session.progress import Progress
from warpgauge.lsp.session.server import Server
from warpgauge.model import WarpgaugeError
from warpgauge.source.signatures import signature_around
from warpgauge.source.text import Lines

Argument = dict[str, Any]
Handler = Callable[[Argument], Awaitable[object]]
Result = TypeVar("Result")
_PROGRESS_AFTER_S = 0.3
_ROOM_AROUND_A_HINT = 4  # the gap before it, and the mark that it gets during an edit
_SUFFIXES = {"shell": "sh", "text": "txt", "table": "txt"}
_pages_folder = cache(new_folder)


def command(server: Server, name: str) -> Callable[[Handler], None]:
    """Registers `warpgauge.<name>`. A WarpgaugeError becomes an error response for the user."""

    def register(handler: Handler) -> None:
        @server.command(f"warpgauge.{name}")
        async def execute(*arguments: Any) -> object:
            argument = arguments[0] if arguments and isinstance(arguments[0], dict) else {}
            try:
                result = await handler(argument)
            except WarpgaugeError as error:
                message = server.as_shown(str(error))
                raise JsonRpcException(message, types.LSPErrorCodes.RequestFailed.value) from None
            except Cancelled:
                raise JsonRpcRequestCancelled("cancelled") from None
            if isinstance(result, dict) and "language" in result:  # a page
                return result | hint_to_keep(server, argument)
            return result

    return register


def hint_to_keep(server: Server, argument: Argument) -> Argument:
    """A page's field `hint`: the line of the command's kernel, or else the widest that has a kernel."""
    document, line = server.documents.get(str(argument.get("uri"))), argument.get("line")
    if not document:
        return {}
    lines = Lines(document.text)
    columns = {
        number: len(lines[number].expandtabs(4)) + len(hint.label) + _ROOM_AROUND_A_HINT
        for number, figures in document.figures().items()
        if not figures.launches and (hint := hint_for(figures, document.failing_cards(figures)))
    }
    signature = signature_around(document.code, line + 1) if isinstance(line, int) and line >= 0 else None
    chosen = (
        signature.line
        if signature and signature.line in columns
        else max(columns, key=columns.__getitem__, default=0)
    )
    return {"hint": {"uri": document.uri, "line": chosen - 1, "columns": columns[chosen]}} if chosen else {}


async def with_progress(server: Server, title: str, start: Callable[[Job], Future[Result]]) -> Result:
    """Awaits a worker's task and shows progress. Cancelling the progress or the request stops the task."""
    job = Job()
    progress = Progress(server, title, _PROGRESS_AFTER_S, job.cancel)
    try:
        return await _answer(start, job)
    finally:
        progress.end()


async def in_background(start: Callable[[Job], Future[Result]]) -> Result:
    """For a task that the user did not ask for: it shows no progress, and gives way to other compiles."""
    return await _answer(start, Job().with_priority(Priority.BACKGROUND))


async def _answer(start: Callable[[Job], Future[Result]], job: Job) -> Result:
    try:
        return await asyncio.wrap_future(start(job))
    except asyncio.CancelledError:
        job.cancel()
        raise


def on_the_loop(callback: Callable[[Result], object]) -> Callable[[Result], object]:
    """For a task's news, which arrives on another thread."""
    loop = asyncio.get_running_loop()
    return lambda news: loop.call_soon_threadsafe(callback, news)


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
