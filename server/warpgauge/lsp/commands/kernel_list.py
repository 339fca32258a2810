"""The commands that list the kernels of the open files or of the workspace."""

from __future__ import annotations

import itertools
import os
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from lsprotocol import types

from warpgauge.base.paths import is_inside
from warpgauge.base.workers import Bug
from warpgauge.lsp.commands.support import Argument, command
from warpgauge.lsp.session.document import Document
from warpgauge.lsp.session.list_watching import ListWatcher, listed_documents
from warpgauge.lsp.session.scanning import Scans
from warpgauge.lsp.session.server import Server
from warpgauge.lsp.tasks import workspace as tasks
from warpgauge.model import Code, Kernel, Report, Stage, StepFailure, WarpgaugeError
from warpgauge.views.editor.hint import Freshness, kernel_hint
from warpgauge.views.editor.narrow_list import narrow_rows
from warpgauge.views.operating_point import operating_point
from warpgauge.views.text import counted, one_line, shortened

_MOST_NAMED = 3
_ORDERS: dict[str, Callable[[Argument], Any]] = {
    "registers": lambda row: -row["registers"],
    "spills": lambda row: (-row["spill_store_bytes"], -(row["local_bytes"] or 0), -row["registers"]),
    "occupancy": lambda row: (row["occupancy"], -row["registers"]),
    "name": lambda row: row["name"],
}


def _row(
    server: Server, kernel: Kernel, line: int, report: Report, freshness: Freshness, awaits_launches: bool
) -> Argument:
    launches = report.launches_of(kernel)
    hint = kernel_hint([kernel], launches, with_occupancy=not awaits_launches or bool(report.launches))
    point = operating_point(kernel, launches).occupancy
    return {
        "name": kernel.label,
        "uri": server.uri_of(kernel.path),
        "line": line - 1,
        "arch": kernel.arch,
        "registers": kernel.registers,
        "spill_store_bytes": kernel.spill_store_bytes or 0,
        "local_bytes": kernel.local_bytes,
        "occupancy": point.occupancy,
        "block": point.block,
        "label": hint.marked(freshness or (Freshness.UPDATING if awaits_launches else Freshness.FRESH)).label,
    }


def _freshness(document: Document) -> Freshness:
    if document.is_current:
        return Freshness.FRESH
    return Freshness.STALE if document.failure else Freshness.UPDATING


def _rows(server: Server, documents: Sequence[Document], scanned: tasks.Outcomes) -> list[Argument]:
    placed = {document.path for document in documents if document.report}
    reports = [
        *((each.report, _freshness(each)) for each in documents if each.report),
        *((each, Freshness.FRESH) for _, each in scanned if isinstance(each, Report) and not each.failed),
    ]
    rows = [
        _row(server, kernel, kernel.line or 1, report, freshness, report.stage < Stage.LAUNCHES)
        for report, freshness in reports
        for kernel in report.kernels
        if kernel.arch == report.arch and kernel.path not in placed
    ]
    rows += [
        _row(server, kernel, line, figures.report, figures.freshness, figures.awaits_launches)
        for document in documents
        for line, figures in document.figures().items()
        for kernel in figures.kernels
        if kernel.arch == figures.report.arch
    ]
    rows = list({(row["uri"], row["line"], row["name"]): row for row in rows}.values())
    narrow = narrow_rows([(row["name"], row["label"]) for row in rows])
    return [row | vars(each) for row, each in zip(rows, narrow, strict=True)]


def _name_of(server: Server, path: str) -> str:
    return next((os.path.relpath(path, root) for root in server.roots if is_inside(path, root)), path)


def _failures(server: Server, documents: Sequence[Document], scanned: tasks.Outcomes) -> Iterator[Argument]:
    """The files that have no rows because they failed."""

    def failure(path: str, reason: str, line: int = 1) -> Argument:
        name, reason = (one_line(server.as_shown(each)) for each in (_name_of(server, path), reason))
        reason = shortened(reason, 500)
        return {"name": name, "uri": server.uri_of(path), "line": max(line - 1, 0), "reason": reason}

    for path, outcome in scanned:
        if isinstance(outcome, StepFailure):
            yield failure(path, outcome.cause)
        elif outcome.failed:
            error = next((found for found in outcome.diagnostics if found.code == Code.COMPILE_ERROR), None)
            if not error:
                yield failure(path, "the compiler gave no reason")
            elif (place := error.location).path == path:
                yield failure(path, error.message, place.line)
            else:
                yield failure(path, f"{_name_of(server, place.path)}:{place.line}: {error.message}")
    tried = {path for path, _ in scanned}
    for document in documents:
        if document.failure and not document.figures() and document.path not in tried:
            yield failure(document.path, document.failure)


def _tell_of(server: Server, failures: list[Argument]) -> None:
    causes = "; ".join(
        f"{each['name']} does not compile ({shortened(each['reason'], 300)})"
        for each in failures[:_MOST_NAMED]
    )
    message = f"warpgauge: the list of kernels leaves out {counted(len(failures), 'file')}: {causes}"
    server.window_show_message(types.ShowMessageParams(types.MessageType.Warning, message))


def register(server: Server) -> None:
    watcher, watch_numbers, scans = ListWatcher(server), itertools.count(), Scans(server)

    async def listing(argument: Argument, watch: int | None) -> tuple[list[Argument], list[Argument]]:
        order = _ORDERS.get(str(argument.get("sort") or "registers"))
        if order is None:
            raise WarpgaugeError(f"kernels can be sorted by {', '.join(_ORDERS)}")
        scanned = await scans.outcomes(watch) if _is_of_workspace(argument) else []
        documents = listed_documents(server)
        failures = sorted(_failures(server, documents, scanned), key=lambda each: each["name"])
        # Equal rows keep their places when one of their files is opened.
        rows = sorted(
            _rows(server, documents, scanned), key=lambda row: (order(row), row["uri"], row["line"])
        )
        return rows, failures

    @command(server, "listKernels")
    async def list_kernels(argument: Argument) -> list[Argument]:
        rows, failures = await listing(argument, None)
        if _is_of_workspace(argument) and failures:
            _tell_of(server, failures)
        return rows

    @command(server, "watchKernels")
    async def watch_kernels(argument: Argument) -> Argument:
        watcher.stop()
        before, watch = watcher.open_state(), next(watch_numbers) if _is_of_workspace(argument) else None
        try:
            rows, failures = await listing(argument, watch)
        except (WarpgaugeError, Bug):
            watcher.start(before, None)  # the client tries again after the next change
            raise
        watcher.start(before, watch)
        return {"kernels": rows, "failures": failures}


def _is_of_workspace(argument: Argument) -> bool:
    return bool(argument.get("scope", "workspace") == "workspace")
