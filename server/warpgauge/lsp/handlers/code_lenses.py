"""textDocument/codeLens"""

from __future__ import annotations

from lsprotocol import types

from warpgauge.lsp.commands import gpu_commands, kernel_commands
from warpgauge.lsp.session.document import Document
from warpgauge.lsp.session.server import Server


def _offered(server: Server, document: Document) -> dict[str, str]:
    """Titles by command. Each command takes the document and the kernel's line."""
    return kernel_commands.LENSES | gpu_commands.lenses(server, document)


def register(server: Server) -> None:
    @server.feature(types.TEXT_DOCUMENT_CODE_LENS)
    def code_lenses(params: types.CodeLensParams) -> list[types.CodeLens]:
        document = server.documents.get(params.text_document.uri)
        if document is None or not server.settings(document).code_lens:
            return []
        return [
            types.CodeLens(
                types.Range(document.positions.at(line, 1), document.positions.at(line)),
                types.Command(
                    title=title, command=command, arguments=[{"uri": document.uri, "line": line - 1}]
                ),
            )
            for line, figures in sorted(document.figures().items())
            if figures.kernels
            for command, title in _offered(server, document).items()
        ]
