"""textDocument/hover"""

from __future__ import annotations

from lsprotocol import types

from warpgauge.lsp.session.server import Server
from warpgauge.source.signatures import signature_at
from warpgauge.views.editor.blocks import Style, render
from warpgauge.views.editor.hover import kernel_hover, launch_hover, template_hover


def _style(server: Server) -> Style:
    if server.client_can("experimental.warpgauge.images"):
        return "images"
    formats = server.client_can("text_document.hover.content_format") or ()
    return "markdown" if types.MarkupKind.Markdown in formats else "plain"


def register(server: Server) -> None:
    @server.feature(types.TEXT_DOCUMENT_HOVER)
    def hover(params: types.HoverParams) -> types.Hover | None:
        document = server.documents.get(params.text_document.uri)
        if document is None or not document.figures():
            return None
        line = params.position.line + 1
        if line not in document.figures() and (signature := signature_at(document.text, line)):
            line = signature.line
        figures = document.figures().get(line)
        if figures is None:
            return None
        if figures.template:
            blocks = template_hover(figures.template.name, figures.report)
        elif figures.launches:
            blocks = launch_hover(figures.launches, figures.report.gpu, figures.freshness)
        else:
            peak = document.peak_facts(figures.kernels)
            blocks = kernel_hover(figures.kernels, figures.report, figures.freshness, peak)
        style = _style(server)
        kind = types.MarkupKind.PlainText if style == "plain" else types.MarkupKind.Markdown
        return types.Hover(types.MarkupContent(kind, render(blocks, style)))
