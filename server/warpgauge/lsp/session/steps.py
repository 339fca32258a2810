"""What the editor adds to the pipeline after a file's findings."""

from __future__ import annotations

from warpgauge.engine.analyzer import Stage
from warpgauge.features.live_registers import count_live_registers
from warpgauge.features.verify.verification import verify_unasked
from warpgauge.lsp.session.document import Document
from warpgauge.lsp.session.server import Server


def later_stages(server: Server, document: Document) -> tuple[Stage, ...]:
    """They run in turn on a worker thread, each when the one before has been shown."""
    return (
        lambda analysis: document.changes.update(analysis, document.opened_text or ""),
        count_live_registers,
        # Whether it is saved is asked late, since a save may come during the compile.
        lambda analysis: verify_unasked(analysis, document.is_saved),
    )
