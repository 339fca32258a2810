"""The commands that run a kernel's sweep, and apply one of its rows."""

from __future__ import annotations

from concurrent.futures import Future
from dataclasses import replace
from uuid import uuid4

from lsprotocol import types

from warpgauge.base.jobs import Job
from warpgauge.base.recent import Recent
from warpgauge.features.sweep.running import Effort
from warpgauge.lsp.commands.support import (
    Argument,
    command,
    hint_to_keep,
    in_background,
    on_the_loop,
    page,
    with_progress,
)
from warpgauge.lsp.session.server import Server
from warpgauge.lsp.tasks import sweeps as tasks
from warpgauge.model import WarpgaugeError
from warpgauge.source.sweeps import values_of

_MOST_KEPT = 4
_USUAL_WIDTH, _LEAST_WIDTH = 80, 30


def _width_in(argument: Argument) -> int:
    width = argument.get("width", _USUAL_WIDTH)
    if not isinstance(width, int):
        raise WarpgaugeError("width is a number of columns")
    return max(width, _LEAST_WIDTH)


def register(server: Server) -> None:
    running: dict[str, Job] = {}
    ended = Recent[str, tuple[tasks.SweepRequest, bytes]](_MOST_KEPT)

    def sent(request: tasks.SweepRequest, shown: tasks.Page) -> Argument:
        refresh = {"command": "warpgauge.redrawSweep", "argument": {"uri": request.uri, "id": request.id}}
        text = {"text": server.as_shown(shown["text"])}
        return shown | text | ({"refresh": refresh} if ended.get(request.id) else {})

    @command(server, "sweep")
    async def sweep(argument: Argument) -> Argument:
        document, line, order = (
            server.document(argument.get("uri")),
            argument.get("line"),
            argument.get("sort"),
        )
        if not isinstance(line, int) or not isinstance(order, str | None):
            raise WarpgaugeError("the command needs the line of a kernel, and sort names a column")
        effort, snapshot = Effort(timed=bool(argument.get("time"))), server.snapshot(document.path)
        wants_html = bool(server.client_can("experimental.warpgauge.images"))
        request = tasks.SweepRequest(
            uuid4().hex,
            document.uri,
            snapshot,
            line + 1,
            order or "",
            effort,
            wants_html,
            _width_in(argument),
        )
        worker = server.workers.gpu if effort.timed else server.workers.commands
        while running:  # one sweep keeps all the cores busy
            running.popitem()[1].cancel()

        def show(drawn: tasks.Drawn) -> None:
            shown, kept = drawn
            if not server.client_can("experimental.warpgauge.pages") or request.id not in running:
                return
            if kept:
                ended.update({request.id: (request, kept)})
            if document.text != snapshot.texts[document.path]:
                shown["stale"] = tasks.CODE_HAS_CHANGED
            server.protocol.notify("warpgauge/page", sent(request, shown) | hint_to_keep(server, argument))

        def start(job: Job) -> Future[tasks.Drawn]:
            running[request.id] = job
            return worker.submit_telling(on_the_loop(show), tasks.sweep, job, request)

        last, kept = await with_progress(server, "Sweeping", start)
        ended.update({request.id: (request, kept)})
        if document.uri in server.documents and server.snapshot(document.path) != snapshot:
            last = await redraw({"uri": document.uri, "id": request.id, "width": request.width})
        return sent(request, last) | page(server, last["title"], last["language"], last["text"])

    async def redraw(argument: Argument) -> Argument:
        document = server.document(argument.get("uri"))
        if not (found := ended.get(str(argument.get("id")))):
            raise WarpgaugeError("the sweep is no longer kept; run it again.")
        snapshot, worker = server.snapshot(document.path), server.workers.commands
        request = replace(found[0], uri=document.uri, snapshot=snapshot, width=_width_in(argument))
        return sent(
            request, await in_background(lambda job: worker.submit(tasks.drawn_again, job, found[1], request))
        )

    command(server, "redrawSweep")(redraw)

    @command(server, "stopSweep")
    async def stop_sweep(argument: Argument) -> None:
        for run, job in list(running.items()):
            if argument.get("id") in (None, run):
                job.cancel()

    @command(server, "applyVariant")
    async def apply_variant(argument: Argument) -> bool:
        document = server.document(argument.get("uri"))
        name, line, given = argument.get("kernel"), argument.get("line"), argument.get("values")
        if not isinstance(name, str) or not isinstance(line, int) or not isinstance(given, dict):
            raise WarpgaugeError("the command needs the kernel, line and values of a row")
        values = {
            key: each[0] for key, each in values_of(f"{key}={value}" for key, value in given.items()).items()
        }
        snapshot, worker = server.snapshot(document.path), server.workers.commands
        edits, texts = await with_progress(
            server,
            "Applying",
            lambda job: worker.submit(tasks.edits_for_row, job, snapshot, name, line + 1, values),
        )
        if any(server.text_of(path) != texts[path] for path in edits):
            raise WarpgaugeError("the code has changed meanwhile; apply the row again")
        if not edits:
            raise WarpgaugeError("the code already has these values")
        changes = {
            server.uri_of(path): [server.text_edit(path, each) for each in found]
            for path, found in edits.items()
        }
        request = types.ApplyWorkspaceEditParams(types.WorkspaceEdit(changes), "Apply a variant")
        return bool((await server.workspace_apply_edit_async(request)).applied)
