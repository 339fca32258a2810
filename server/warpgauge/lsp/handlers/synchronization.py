"""textDocument/didOpen, didChange, didSave and didClose"""

from __future__ import annotations

from lsprotocol import types

from warpgauge.lsp.session import diagnostics
from warpgauge.lsp.session.document import Document
from warpgauge.lsp.session.runs import Runs
from warpgauge.lsp.session.server import Server


def register(server: Server, runs: Runs) -> None:
    def refresh_dependents(changed: Document, after_pause: bool) -> None:
        for document in server.documents.values():
            if document is not changed and changed.path in document.dependencies:
                runs.restart(document, after_pause)

    @server.feature(types.TEXT_DOCUMENT_DID_OPEN)
    def did_open(params: types.DidOpenTextDocumentParams) -> None:
        item = params.text_document
        document = server.documents[item.uri] = Document(item.uri, server.path_of(item.uri), server.encoding)
        document.set_text(item.text, item.version)
        runs.start(document, in_front=True)

    @server.feature(types.TEXT_DOCUMENT_DID_CHANGE)
    def did_change(params: types.DidChangeTextDocumentParams) -> None:
        if (document := server.documents.get(params.text_document.uri)) and params.content_changes:
            document.set_text(params.content_changes[-1].text, params.text_document.version)
            # A buffer that is no file is never saved, so its diagnostics follow its edits.
            document.is_saved = not document.uri.startswith("file:")
            runs.start(document, in_front=True, after_pause=True)
            refresh_dependents(document, after_pause=True)

    @server.feature(types.TEXT_DOCUMENT_DID_SAVE)
    def did_save(params: types.DidSaveTextDocumentParams) -> None:
        if document := server.documents.get(params.text_document.uri):
            document.is_saved = True
            runs.saved(document)
            refresh_dependents(document, after_pause=True)

    @server.feature(types.TEXT_DOCUMENT_DID_CLOSE)
    def did_close(params: types.DidCloseTextDocumentParams) -> None:
        if document := server.documents.pop(params.text_document.uri, None):
            runs.stop(document)
            document.measurements.stop()
            server.analyzer.forget(document.path)
            server.settings_of.pop(document.uri, None)
            diagnostics.withdraw(server, document)
            if not document.is_saved:
                refresh_dependents(document, after_pause=False)
