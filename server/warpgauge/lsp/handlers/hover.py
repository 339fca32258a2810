"""textDocument/hover, the same as a hint's tooltip, and the command that shows a hover as a page."""

from __future__ import annotations

import json
from collections.abc import Container, Sequence
from dataclasses import replace
from functools import cache
from urllib.parse import quote

from lsprotocol import types

from warpgauge.checks.check import Phase
from warpgauge.checks.registry import checks
from warpgauge.lsp.commands.support import Argument, command, page
from warpgauge.lsp.session.document import Document
from warpgauge.lsp.session.line_figures import LineFigures
from warpgauge.lsp.session.server import Server
from warpgauge.model import Access, Finding, WarpgaugeError
from warpgauge.source.signatures import signature_at
from warpgauge.views.editor.access_hover import access_hover, pointed_at
from warpgauge.views.editor.annotations import ALL_ACCESSES
from warpgauge.views.editor.blocks import Block, Style, Title, as_page, render
from warpgauge.views.editor.compact import compact
from warpgauge.views.editor.details import with_details
from warpgauge.views.editor.hover import failing_card_rows, kernel_hover, preview_hover, template_hover
from warpgauge.views.editor.launch_hover import launch_hover
from warpgauge.views.editor.uses import use_hover
from warpgauge.views.text import one_line


def _style(server: Server) -> Style:
    if server.client_can("experimental.warpgauge.images"):
        return "images"
    formats = server.client_can("text_document.hover.content_format") or ()
    return "markdown" if types.MarkupKind.Markdown in formats else "plain"


def _findings_on(server: Server, path: str, lines: Container[int]) -> list[Finding]:
    """As they are published: a file's own first, and each line and code from one open document."""
    sources: dict[tuple[str, int], Document] = {}
    text_of, shown = cache(server.text_of), server.as_shown
    return [
        replace(finding, message=shown(finding.message), details=tuple(map(shown, finding.details)))
        for document in sorted(server.documents.values(), key=lambda each: (each.path != path, each.path))
        for finding in document.findings.now(text_of, path)
        if finding.location.line in lines
        and sources.setdefault((finding.code, finding.location.line), document) is document
    ]


def _figures(document: Document, figures: LineFigures) -> list[Block]:
    if figures.refused and not figures.kernels:
        return []
    if figures.preview:
        return preview_hover(figures.preview, figures.report, figures.freshness)
    if figures.template:
        return template_hover(figures.template, figures.report)
    if figures.launches:
        return launch_hover(figures.launches, figures.report, figures.freshness)
    failing = failing_card_rows(document.failing_cards(figures))
    if figures.uses:
        return use_hover(figures.uses, figures.report, figures.freshness, failing)
    peak = document.peak_facts(figures.kernels)
    return kernel_hover(figures.kernels, figures.report, figures.freshness, [*failing, *peak])


def _blocks(
    server: Server, document: Document, line: int, offset: int | None, in_the_box: Sequence[Finding] = ()
) -> list[Block]:
    """For the pointer at an offset in the line. Without an offset, all that is known of the line."""
    lines, blocks = {line}, list[Block]()
    on_line: Sequence[Access] = ()
    if line not in document.figures() and (signature := signature_at(document.code, line)):
        lines.add(line := signature.line)
    findings = _findings_on(server, document.path, lines)
    if figures := document.figures().get(line):
        blocks = _figures(document, figures)
    elif found := [each for each in document.annotations(ALL_ACCESSES) if each[0].line == line]:
        on_line, freshness, code = found[0][0].accesses, found[0][1], document.code
        shown = on_line if offset is None else pointed_at(on_line, code, line, offset)
        if offset is not None and any(checks()[each.code].phase == Phase.SIMULATED for each in findings):
            shown = [each for each in shown if each.matters]  # the witness of a hazard needs the room
        blocks = access_hover(shown, on_line, code, line, freshness) if shown else []
    return with_details(blocks, findings, on_line, in_the_box, is_whole=offset is None)


def _findings_at(server: Server, document: Document, position: types.Position) -> list[Finding]:
    on_line = _findings_on(server, document.path, {position.line + 1})
    spans = ((finding, document.positions.of_location(finding.location)) for finding in on_line)
    return [finding for finding, span in spans if span.start <= position <= span.end]


def _hover_at(server: Server, document: Document, position: types.Position) -> types.MarkupContent | None:
    is_compact = server.client_can("experimental.warpgauge.compactHover")
    in_the_box = _findings_at(server, document, position) if is_compact else []
    offset = document.positions.offset_in_line(position)
    if not (blocks := _blocks(server, document, position.line + 1, offset, in_the_box)):
        return None
    style = _style(server)
    if is_compact:
        # VS Code decodes the arguments of a link twice.
        argument = quote(json.dumps([{"uri": quote(document.uri), "line": position.line}]), safe="")
        text = compact(blocks, in_the_box, f"command:warpgauge.describe?{argument}")
    else:
        text = render(blocks, style)
    is_plain = style == "plain" and not is_compact
    return types.MarkupContent(types.MarkupKind.PlainText if is_plain else types.MarkupKind.Markdown, text)


def register(server: Server) -> None:
    @server.feature(types.TEXT_DOCUMENT_HOVER)
    def hover(params: types.HoverParams) -> types.Hover | None:
        document = server.documents.get(params.text_document.uri)
        contents = _hover_at(server, document, params.position) if document else None
        return types.Hover(contents) if contents else None

    @server.feature(types.INLAY_HINT_RESOLVE)
    def with_tooltip(hint: types.InlayHint) -> types.InlayHint:
        data = hint.data if isinstance(hint.data, dict) else {}
        if data.get("kind") != "live" and (document := server.documents.get(str(data.get("uri")))):
            hint.tooltip = _hover_at(server, document, hint.position)
        return hint

    @command(server, "describe")
    async def describe(argument: Argument) -> Argument:
        document, line = server.document(argument.get("uri")), argument.get("line")
        if not isinstance(line, int) or not (blocks := _blocks(server, document, line + 1, None)):
            raise WarpgaugeError(
                "put the cursor on the signature of a kernel, on a launch, on a memory access or on a finding"
            )
        titles = (f"Figures of {block.name}" for block in blocks if isinstance(block, Title))
        title = next(titles, f"Findings on line {line + 1}")
        return page(server, one_line(title), "text", as_page(blocks))
