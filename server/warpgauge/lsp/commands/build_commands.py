"""The commands about how a file is compiled."""

from __future__ import annotations

import os
import shlex

from warpgauge.lsp.commands.support import Argument, command, in_thread, page
from warpgauge.lsp.session.runs import Runs
from warpgauge.lsp.session.server import Server
from warpgauge.model import WarpgaugeError
from warpgauge.views.provenance import provenance
from warpgauge.views.text import one_line


def register(server: Server, runs: Runs) -> None:
    @command(server, "recompile")
    async def recompile(argument: Argument) -> None:
        document = server.document(argument.get("uri"))
        document.outdate()
        runs.start(document, in_front=True, fresh=True)

    @command(server, "compileCommand")
    async def compile_command(argument: Argument) -> Argument:
        document = server.document(argument.get("uri"))
        analyzer, snapshot = server.analyzer, server.snapshot(document.path)
        report = document.report if document.is_current else None
        if report is None:
            report = await in_thread(
                server,
                "Compiling",
                lambda job: analyzer.analyze(snapshot, job, figures_only=True).report,
            )
        if not report.compilations:
            raise WarpgaugeError("this file holds no kernels, so it is not compiled")
        commands = [
            "".join(f"# {one_line(line)}\n" for line in provenance(each, document.path))
            + shlex.join(each.command or each.flags)
            for each in report.compilations
        ]
        return page(
            server,
            f"Compile command of {os.path.basename(document.path)}",
            "shell",
            "\n\n".join(commands) + "\n",
        )
