"""The code actions that write a `show` or `sweep` comment, run the sweep, or explain the registers."""

from __future__ import annotations

from collections.abc import Iterator

from lsprotocol import types

from warpgauge.features.sweep.starters import starting_show, starting_sweep
from warpgauge.lsp.session.document import Document
from warpgauge.lsp.session.server import Server
from warpgauge.model import Edit
from warpgauge.source.notations import notations
from warpgauge.source.signatures import signature_at
from warpgauge.source.templates import arguments_in


def sweep_actions(
    server: Server, document: Document, params: types.CodeActionParams
) -> Iterator[types.CodeAction]:
    text = document.code
    if not (signature := signature_at(text, params.range.start.line + 1)):
        return

    def writing(title: str, edit: Edit) -> types.CodeAction:
        change = server.text_edit(document.path, edit)
        return types.CodeAction(
            title, types.CodeActionKind.RefactorRewrite, edit=types.WorkspaceEdit({document.uri: [change]})
        )

    def running(title: str, command: str) -> types.CodeAction:
        argument = {"uri": document.uri, "line": signature.line - 1}
        return types.CodeAction(
            title, types.CodeActionKind.Refactor, command=types.Command(title, command, arguments=[argument])
        )

    figures = document.figures().get(signature.line)
    kernels = (figures.kernels or (figures.preview.kernels if figures.preview else ())) if figures else ()
    is_bare = figures and figures.template and not notations(text, signature, "show")
    if is_bare and (edit := starting_show(text, signature)):
        yield writing(f"Name an instance of {signature.name} to show", edit)
    if notations(text, signature, "sweep"):
        yield running(f"Run the sweep of {signature.name}", "warpgauge.sweep")
    elif edit := starting_sweep(text, signature, arguments_in(kernels[0].name) if kernels else ()):
        yield writing(f"Add a sweep for {signature.name}", edit)
    if figures and figures.kernels:
        yield running(f"Why does {signature.name} need so many registers?", "warpgauge.registers")
