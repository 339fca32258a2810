"""textDocument/inlayHint"""

from __future__ import annotations

import asyncio
import contextlib
from collections.abc import Sequence

from lsprotocol import types

from warpgauge.lsp.session.document import Document
from warpgauge.lsp.session.line_figures import LineFigures
from warpgauge.lsp.session.server import Server
from warpgauge.model import FailingCard
from warpgauge.settings import Settings
from warpgauge.views.editor.annotations import ANNOTATORS
from warpgauge.views.editor.hint import (
    NOT_INSTANTIATED,
    Freshness,
    Hint,
    Tone,
    kernel_hint,
    launch_hint,
    preview_hint,
    with_failing_cards,
    with_refused,
)
from warpgauge.views.editor.uses import use_hint, with_shared

# These editors ask for hints only after an edit or a scroll, and cannot be told to ask again.
_EDITORS_WITHOUT_REFRESH = ("helix", "eglot")
_LONGEST_WAIT_S = 15  # Helix gives up on a request after 20


def hint_for(figures: LineFigures, failing: Sequence[FailingCard] = ()) -> Hint | None:
    report = figures.report
    if figures.template:
        lacking = (
            Hint(figures.template.lacks, Tone.MUTED) if figures.template.awaits_run else NOT_INSTANTIATED
        )
        hint: Hint | None = preview_hint(figures.preview) if figures.preview else lacking
    elif figures.launches:
        hint = launch_hint(figures.launches, report.kernels_of(figures.launches))
        hint = with_shared(hint, figures.uses, report) if hint else None
    elif figures.uses:
        hint = use_hint(figures.uses, report)
    else:
        shown = [kernel for kernel in figures.kernels if kernel.arch == report.arch]
        # The texts of a Python file need not be for the same architecture.
        shown = shown or [kernel for kernel in figures.kernels if kernel.unit]
        is_sized = not figures.awaits_launches or bool(report.launches)
        launches = [launch for kernel in shown for launch in report.launches_of(kernel)]
        hint = kernel_hint(shown, launches, with_occupancy=is_sized) if shown else None
    hint = with_failing_cards(hint, failing) if hint else None
    hint = with_refused(hint, figures.refused) if figures.refused else hint
    freshness = figures.freshness or (Freshness.UPDATING if figures.awaits_launches else Freshness.FRESH)
    if freshness == Freshness.PROVISIONAL and figures.awaits_launches and report.launches:
        freshness = Freshness.UPDATING  # its block size is that of the old launches
    return hint.marked(freshness) if hint else None


def _annotations(document: Document, settings: Settings, wanted: range) -> list[types.InlayHint]:
    return [
        types.InlayHint(
            position=document.positions.at(each.line),
            label=each.label + freshness,
            padding_left=True,
            data={
                "kind": annotator.kind,
                "tone": Tone.NORMAL if each.heat and not freshness else Tone.MUTED,
                "heat": each.heat,
                "uri": document.uri,
            },
        )
        for annotator in ANNOTATORS
        if annotator.is_on(settings)
        for each, freshness in document.annotations(annotator)
        if each.line in wanted and each.line not in document.figures()
    ]


def register(server: Server) -> None:
    @server.feature(types.TEXT_DOCUMENT_INLAY_HINT)
    async def inlay_hints(params: types.InlayHintParams) -> list[types.InlayHint]:
        document = server.documents.get(params.text_document.uri)
        if document is None:
            return []
        if server.editor_name in _EDITORS_WITHOUT_REFRESH and not server.client_can(
            "workspace.inlay_hint.refresh_support"
        ):
            with contextlib.suppress(TimeoutError):
                await asyncio.wait_for(document.settled.wait(), _LONGEST_WAIT_S)
        settings, wanted = (
            server.settings(document),
            range(params.range.start.line + 1, params.range.end.line + 2),
        )
        return _annotations(document, settings, wanted) + [
            types.InlayHint(
                position=document.positions.at(line),
                label=hint.label,
                padding_left=True,
                data={
                    "kind": "launch" if figures.launches else "kernel",
                    "tone": hint.tone,
                    "uri": document.uri,
                },
            )
            for line, figures in sorted(document.figures().items())
            if line in wanted
            and (settings.launch_hints or not figures.launches)
            and (hint := hint_for(figures, document.failing_cards(figures)))
        ]
