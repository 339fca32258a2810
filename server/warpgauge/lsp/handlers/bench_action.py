"""The code action that writes a starting benchmark comment."""

from __future__ import annotations

from collections.abc import Iterator

from lsprotocol import types

from warpgauge.features.bench.language.arguments import declared_parameters
from warpgauge.features.bench.language.comment import bench_comment
from warpgauge.features.bench.language.starter import starting_comment
from warpgauge.lsp.session.document import Document
from warpgauge.lsp.session.server import Server
from warpgauge.model import Edit
from warpgauge.source.signatures import signature_at


def add_bench_comment(
    server: Server, document: Document, params: types.CodeActionParams
) -> Iterator[types.CodeAction]:
    text = document.code
    signature = signature_at(text, params.range.start.line + 1)
    if not signature or bench_comment(text, signature) is not None:
        return
    figures = document.figures().get(signature.line) if document.is_current else None
    demangled = figures.kernels[0].signature if figures and figures.kernels else ""
    line, comment = starting_comment(text, signature, declared_parameters(demangled, signature, text))
    start = document.positions.lines.span(line).start
    yield types.CodeAction(
        title=f"Add benchmark arguments for {signature.name}",
        kind=types.CodeActionKind.RefactorRewrite,
        edit=types.WorkspaceEdit(
            {document.uri: [server.text_edit(document.path, Edit(start, start, comment))]}
        ),
    )
