"""What the editor adds to the pipeline after a file's findings."""

from __future__ import annotations

from warpgauge.engine.analyzer import Stage
from warpgauge.lsp.document import Document
from warpgauge.lsp.server import Server


def later_stages(server: Server, document: Document) -> tuple[Stage, ...]:
    """They run in turn on a worker thread, each when the one before has been shown."""
    return ()
