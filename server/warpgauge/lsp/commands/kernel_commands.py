"""The commands that look into one kernel."""

from __future__ import annotations

import os
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import asdict
from functools import partial

from warpgauge.base.jobs import Job
from warpgauge.features.bookmarks import Bookmark
from warpgauge.lsp.commands.page_links import PageLinks
from warpgauge.lsp.commands.support import Argument, command, in_background, page, with_progress
from warpgauge.lsp.session.server import Server
from warpgauge.lsp.tasks import kernels as tasks
from warpgauge.model import WarpgaugeError
from warpgauge.views.text import one_line

LENSES = {"warpgauge.tune": "Tune", "warpgauge.sass": "SASS"}


async def _on_kernel(
    server: Server, argument: Argument, title: str, task: Callable[[Job, tasks.KernelAt], tasks.KernelPage]
) -> tuple[tasks.KernelPage, Argument]:
    """Runs a task on the kernel at the argument's line, or at its bookmark.

    Returns the page, and the argument that asks for the same after an edit.
    """
    document, line = server.document(argument.get("uri")), argument.get("line")
    bookmark = _bookmark_in(argument)
    if not isinstance(line, int):
        raise WarpgaugeError("the command needs the line of a kernel")
    place = tasks.KernelAt(server.snapshot(document.path), line + 1, bookmark)

    def start(job: Job) -> Future[tasks.KernelPage]:
        return server.workers.commands.submit(task, job, place)

    try:
        made = await (in_background(start) if bookmark else with_progress(server, title, start))
    except WarpgaugeError as error:
        # Above a narrow page, the whole path would leave no room for the reason.
        raise WarpgaugeError(str(error).replace(document.path, os.path.basename(document.path))) from error
    return made, {**argument, "bookmark": asdict(made.bookmark)}


def _bookmark_in(argument: Argument) -> Bookmark | None:
    match argument.get("bookmark"):
        case None:
            return None
        case {"signature": str(signature), "names": list(names), "index": int(at)} if 0 <= at < len(names):
            return Bookmark(signature, names, at)
    raise WarpgaugeError("the bookmark must be one that a page gave")


def register(server: Server) -> None:
    links = PageLinks(server)

    def following(name: str, title: str, language: str, made: tasks.KernelPage, again: Argument) -> Argument:
        return {
            **page(server, title, language, made.content.text),
            **links.fields(made.content.links, made.sources),
            "refresh": {"command": f"warpgauge.{name}", "argument": again},
        }

    @command(server, "tune")
    async def tune(argument: Argument) -> Argument:
        measurements = server.document(argument.get("uri")).measurements
        measurements.stop()
        made, again = await _on_kernel(server, argument, "Compiling each cap", tasks.tune)
        measurements.add(made.options)
        return following("tune", f"Register caps of {made.name}", "text", made, again)

    @command(server, "sass")
    async def sass(argument: Argument) -> Argument:
        as_ptx, ref = bool(argument.get("ptx")), argument.get("against")
        if ref is not None and not isinstance(ref, str):
            raise WarpgaugeError("against must name a git commit")
        task = partial(tasks.sass, as_ptx=as_ptx, ref=ref)
        made, again = await _on_kernel(server, argument, "Disassembling", task)
        language = "ptx" if as_ptx else "sass"
        title = f"{language.upper()} of {made.name}" + ("" if ref is None else f" against {one_line(ref)}")
        return following("sass", title, language if ref is None else "diff", made, again)

    @command(server, "registers")
    async def registers(argument: Argument) -> Argument:
        made, again = await _on_kernel(server, argument, "Disassembling", tasks.registers)
        return following("registers", f"Registers of {made.name}", "text", made, again)

    @command(server, "toggleLiveRegisters")
    async def toggle_live_registers(argument: Argument) -> bool:
        showing = any(server.settings(document).live_registers for document in server.documents.values())
        chosen = server.chosen_options["live_registers"] = not server.options.get("live_registers", showing)
        server.on_options_changed()
        return chosen
