"""The commands that look into one kernel."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import asdict
from typing import TypeVar

from warpgauge.base.jobs import Job
from warpgauge.checks.caps import cap_proposals
from warpgauge.engine.analysis import Analysis
from warpgauge.features.bookmarks import Bookmark
from warpgauge.features.kernel_choice import first_analysis, instances_at, most_demanding
from warpgauge.features.register_peak import register_peak
from warpgauge.features.sass import change_since, listing
from warpgauge.features.tune.measuring import measured_options
from warpgauge.lsp.commands.support import Argument, command, in_background, in_thread, page
from warpgauge.lsp.session.server import Server
from warpgauge.model import Kernel, MeasuredOption, Report, WarpgaugeError
from warpgauge.views.pages.register_peak import peak_text
from warpgauge.views.pages.sass import listing_text
from warpgauge.views.pages.sass_changes import changes_text
from warpgauge.views.pages.tuning import tuning_page
from warpgauge.views.pages.width import PAGE_WIDTH
from warpgauge.views.text import one_line, shortened

Result = TypeVar("Result")
LENSES = {"warpgauge.tune": "Tune", "warpgauge.sass": "SASS"}


async def _on_kernel(
    server: Server,
    argument: Argument,
    title: str,
    with_launches: bool,
    work: Callable[[Analysis, Kernel, Job], Result],
) -> tuple[str, Result, Argument]:
    """Runs `work` in a thread on the kernel at the argument's line, or at its bookmark.

    Returns the kernel's name, the result, and the argument that asks for the same after an edit.
    """
    document, line = server.document(argument.get("uri")), argument.get("line")
    bookmark = _bookmark_in(argument)
    if not isinstance(line, int):
        raise WarpgaugeError("the command needs the line of a kernel")
    analyzer, snapshot = server.analyzer, server.snapshot(document.path)

    def whole(job: Job) -> tuple[str, Result, Argument]:
        analysis = first_analysis(analyzer.analyses(snapshot, job), with_launches)
        path, kernels = analysis.snapshot.path, analysis.report.kernels
        kernel = most_demanding(
            bookmark.instances(kernels, path)
            if bookmark
            else instances_at(kernels, path, analysis.text_of(path), line + 1)
        )
        again = {**argument, "bookmark": asdict(Bookmark.of(kernel, kernels))}
        return one_line(shortened(kernel.name)), work(analysis, kernel, job), again

    return await (in_background(whole) if bookmark else in_thread(server, title, whole))


def _bookmark_in(argument: Argument) -> Bookmark | None:
    match argument.get("bookmark"):
        case None:
            return None
        case {"signature": str(signature), "names": list(names), "index": int(at)} if 0 <= at < len(names):
            return Bookmark(signature, names, at)
    raise WarpgaugeError("the bookmark must be one that a page gave")


def _following(shown: Argument, name: str, again: Argument) -> Argument:
    return {**shown, "refresh": {"command": f"warpgauge.{name}", "argument": again}}


def register(server: Server) -> None:
    @command(server, "tune")
    async def tune(argument: Argument) -> Argument:
        analyzer, known = server.analyzer, server.document(argument.get("uri")).measurements

        def work(analysis: Analysis, kernel: Kernel, job: Job) -> tuple[list[MeasuredOption], Report]:
            proposals = cap_proposals(kernel, analysis.report, analysis.text_of)
            return measured_options(analyzer, analysis, proposals, job), analysis.report

        known.stop()
        name, (options, report), again = await _on_kernel(server, argument, "Compiling each cap", True, work)
        known.add(options)
        shown = page(server, f"Register caps of {name}", "text", tuning_page(options, report))
        return _following(shown, "tune", again)

    @command(server, "sass")
    async def sass(argument: Argument) -> Argument:
        as_ptx, ref, analyzer = bool(argument.get("ptx")), argument.get("against"), server.analyzer
        if ref is not None and not isinstance(ref, str):
            raise WarpgaugeError("against must name a git commit")

        def work(analysis: Analysis, kernel: Kernel, job: Job) -> str:
            if ref is not None:
                return changes_text(change_since(ref, analyzer, analysis, kernel, as_ptx, job))
            return listing_text(kernel, listing(analysis, kernel, as_ptx, job), as_ptx, narrow=True)

        name, text, again = await _on_kernel(server, argument, "Disassembling", False, work)
        language = "ptx" if as_ptx else "sass"
        title = f"{language.upper()} of {name}" + ("" if ref is None else f" against {one_line(ref)}")
        return _following(page(server, title, language if ref is None else "diff", text), "sass", again)

    @command(server, "registers")
    async def registers(argument: Argument) -> Argument:
        name, peak, again = await _on_kernel(server, argument, "Disassembling", False, register_peak)
        shown = page(server, f"Registers of {name}", "text", peak_text(peak, PAGE_WIDTH))
        return _following(shown, "registers", again)

    @command(server, "toggleLiveRegisters")
    async def toggle_live_registers(argument: Argument) -> bool:
        showing = any(server.settings(document).live_registers for document in server.documents.values())
        chosen = server.chosen_options["live_registers"] = not server.options.get("live_registers", showing)
        server.on_options_changed()
        return chosen
