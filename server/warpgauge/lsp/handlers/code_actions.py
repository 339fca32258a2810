"""textDocument/codeAction"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence

from lsprotocol import types

from warpgauge.lsp.session.document import Document
from warpgauge.lsp.session.server import Server

# A provider answers from what is known now, and never waits for a compiler.
Provider = Callable[[Server, Document, types.CodeActionParams], Iterable[types.CodeAction]]


def register(server: Server, providers: Sequence[Provider]) -> None:
    @server.feature(types.TEXT_DOCUMENT_CODE_ACTION, types.CodeActionOptions(resolve_provider=True))
    def code_actions(params: types.CodeActionParams) -> list[types.CodeAction]:
        document, only = server.documents.get(params.text_document.uri), params.context.only
        actions = (
            [action for provider in providers for action in provider(server, document, params)]
            if document
            else []
        )
        return [action for action in actions if not only or (action.kind or "").startswith(tuple(only))]
