"""The commands that launch on the GPU."""

from __future__ import annotations

import os
from functools import partial

from warpgauge.base.jobs import Job
from warpgauge.features.bench.benchmark import benchmark
from warpgauge.features.bench.choice import kernel_at
from warpgauge.features.verify.verification import require_gpu, verified
from warpgauge.gpu.devices import NoGpu
from warpgauge.gpu.readiness import usable_device
from warpgauge.lsp.commands.support import Argument, command, in_thread, page
from warpgauge.lsp.session.document import Document
from warpgauge.lsp.session.runs import Runs
from warpgauge.lsp.session.server import Server
from warpgauge.model import Benchmark, WarpgaugeError
from warpgauge.views.pages.benchmark import benchmark_text
from warpgauge.views.pages.verification import verification_text
from warpgauge.views.text import one_line, shortened


def lenses(server: Server, document: Document) -> dict[str, str]:
    """The titles of the GPU's code lenses, by command. Empty without a usable GPU."""
    try:
        usable_device(server.settings(document).gpu)
    except NoGpu:
        return {}
    return {"warpgauge.verify": "Verify", "warpgauge.bench": "Benchmark"}


def register(server: Server, runs: Runs) -> None:
    @command(server, "verify")
    async def verify(argument: Argument) -> Argument:
        document = server.document(argument.get("uri"))
        analyzer, snapshot = server.analyzer, server.snapshot(document.path)
        report = await in_thread(server, "Verifying", partial(verified, analyzer, snapshot))
        if document.uri in server.documents:
            runs.start(document, in_front=True)  # brings the verdicts into the hints
        title = f"Verification of {os.path.basename(document.path)}"
        return page(server, title, "text", verification_text(report))

    @command(server, "bench")
    async def bench(argument: Argument) -> Argument:
        document, line = server.document(argument.get("uri")), argument.get("line")
        if not isinstance(line, int):
            raise WarpgaugeError("the command needs the line of a kernel")
        analyzer, snapshot = server.analyzer, server.snapshot(document.path)

        def work(job: Job) -> Benchmark:
            require_gpu(snapshot)
            analysis = analyzer.analyze(snapshot, job)
            return benchmark(analysis, kernel_at(analysis, line + 1), job)

        result = await in_thread(server, "Benchmarking", work)
        title = one_line(f"Benchmark of {shortened(result.kernel.name)}")
        return page(server, title, "text", benchmark_text(result))
