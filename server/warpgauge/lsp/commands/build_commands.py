"""The commands about how a file is compiled."""

from __future__ import annotations

import os
import shlex

from warpgauge.lsp.commands.support import Argument, command, in_thread, page
from warpgauge.lsp.session.runs import Runs
from warpgauge.lsp.session.server import Server
from warpgauge.model import WarpgaugeError
from warpgauge.occupancy.architectures import arch_name, architectures, base_arch, gpus_of
from warpgauge.settings import Settings
from warpgauge.toolchain.discovery import find_toolchain
from warpgauge.views.provenance import provenance
from warpgauge.views.text import one_line


def register(server: Server, runs: Runs) -> None:
    @command(server, "listArchs")
    async def list_archs(argument: Argument) -> list[Argument]:
        document = server.documents.get(str(argument.get("uri")))
        report = document.report if document else None
        built = [each.arch for each in report.compilations] if report else []
        nvcc = report.compilations[0].command[0] if report and built else Settings.of(server.options).nvcc
        cache = server.analyzer.cache
        settings = server.settings(document) if document else Settings.of(server.options)
        known = await in_thread(
            server, "Asking nvcc", lambda job: find_toolchain(nvcc, job.under(settings), cache).archs
        )
        return [
            {
                "arch": arch,
                "description": ", ".join(gpu.name for gpu in gpus_of(arch)[:3]),
                "current": [arch] == built[:1],
            }
            for arch in dict.fromkeys([*built, *known])
            if base_arch(arch) in architectures()
        ]

    @command(server, "setArch")
    async def set_arch(argument: Argument) -> None:
        if chosen := argument.get("arch"):
            arch_name(str(chosen))
            server.chosen_options["arch"] = str(chosen)
        else:
            server.chosen_options.pop("arch", None)
        server.on_options_changed()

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
            raise WarpgaugeError("this header holds no kernels, so it is not compiled")
        commands = [
            "".join(f"# {one_line(line)}\n" for line in provenance(each, document.path))
            + shlex.join(each.command)
            for each in report.compilations
        ]
        return page(
            server,
            f"Compile command of {os.path.basename(document.path)}",
            "shell",
            "\n\n".join(commands) + "\n",
        )
