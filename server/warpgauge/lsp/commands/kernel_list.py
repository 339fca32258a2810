"""The command that lists the kernels of the open files or of the workspace."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import partial
from typing import Any

from lsprotocol import types

from warpgauge.base.jobs import Job, Priority
from warpgauge.base.parallel import in_parallel
from warpgauge.engine.analysis import require_figures
from warpgauge.engine.analyzer import Analyzer
from warpgauge.engine.attempt import attempt
from warpgauge.engine.batch import cuda_sources
from warpgauge.lsp.commands.support import Argument, command, in_thread
from warpgauge.lsp.session.server import Server
from warpgauge.model import Kernel, Report, Snapshot, Stage, StageFailure, WarpgaugeError
from warpgauge.project.tree import walk
from warpgauge.views.editor.hint import Freshness, kernel_hint
from warpgauge.views.operating_point import operating_point
from warpgauge.views.text import counted, one_line, shortened

_MOST_NAMED = 3
_ORDERS: dict[str, Callable[[Argument], Any]] = {
    "registers": lambda row: -row["registers"],
    "spills": lambda row: (-row["spill_store_bytes"], -row["registers"]),
    "occupancy": lambda row: (row["occupancy"], -row["registers"]),
    "name": lambda row: row["name"],
}


def _row(server: Server, kernel: Kernel, line: int, report: Report, freshness: Freshness) -> Argument:
    point = operating_point(kernel, report.launches).occupancy
    return {
        "name": shortened(kernel.name, 200),
        "uri": server.uri_of(kernel.path),
        "line": line - 1,
        "arch": kernel.arch,
        "registers": kernel.registers,
        "spill_store_bytes": kernel.spill_store_bytes or 0,
        "occupancy": point.occupancy,
        "block": point.block,
        "label": kernel_hint([kernel], report.launches).marked(freshness).label,
    }


def _unopened(
    analyzer: Analyzer, base: Snapshot, skipped: set[str], job: Job
) -> tuple[list[Report], list[str]]:
    """The reports, and for each file that has no figures its name and why."""

    def work(path: str, child: Job) -> Report | StageFailure:
        def figures() -> Report:
            report = analyzer.analyze(replace(base, path=path), child, figures_only=True).report
            require_figures(report)
            return report

        return attempt(Stage.ANALYSIS, path, figures)

    files = [path for root in base.roots for path in cuda_sources(walk(root), base) if path not in skipped]
    results = list(in_parallel(files, work, job.with_priority(Priority(background=True))))
    left_out = [
        each.cause if path in each.cause else f"{path}: {each.cause}"
        for path, each in zip(files, results, strict=True)
        if isinstance(each, StageFailure)
    ]
    return [each for each in results if isinstance(each, Report)], left_out


def _tell_of(server: Server, left_out: list[str]) -> None:
    causes = "; ".join(shortened(one_line(each), 300) for each in left_out[:_MOST_NAMED])
    message = f"warpgauge: the list of kernels leaves out {counted(len(left_out), 'file')}: {causes}"
    server.window_show_message(types.ShowMessageParams(types.MessageType.Warning, message))


def register(server: Server) -> None:
    @command(server, "listKernels")
    async def list_kernels(argument: Argument) -> list[Argument]:
        order = _ORDERS.get(str(argument.get("sort") or "registers"))
        if order is None:
            raise WarpgaugeError(f"kernels can be sorted by {', '.join(_ORDERS)}")
        reports: Iterable[Report] = ()
        if argument.get("scope", "workspace") == "workspace":
            base, known = (
                server.snapshot(""),
                {each.path for each in server.documents.values() if each.report},
            )
            reports, left_out = await in_thread(
                server, "Compiling the workspace", partial(_unopened, server.analyzer, base, known)
            )
            if left_out:
                _tell_of(server, left_out)
        documents = [each for each in server.documents.values() if each.report]
        rows = [
            _row(server, kernel, line, figures.report, figures.freshness)
            for document in documents
            for line, figures in document.figures().items()
            for kernel in figures.kernels
            if kernel.arch == figures.report.arch
        ]
        placed = {document.path for document in documents}
        rows += [
            _row(server, kernel, kernel.line or 1, report, Freshness.FRESH)
            for report in (*reports, *(each.report for each in documents if each.report and each.is_current))
            for kernel in report.kernels
            if kernel.arch == report.arch and kernel.path not in placed
        ]
        return sorted({(row["uri"], row["line"], row["name"]): row for row in rows}.values(), key=order)
