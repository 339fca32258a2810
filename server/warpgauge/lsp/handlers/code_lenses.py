"""textDocument/codeLens"""

from __future__ import annotations

from collections.abc import Iterator

from lsprotocol import types

from warpgauge.lsp.commands import gpu_commands, kernel_commands
from warpgauge.lsp.session.document import Document
from warpgauge.lsp.session.server import Server
from warpgauge.source.notations import notations
from warpgauge.source.signatures import signature_at
from warpgauge.source.units import is_opencl


def _offered(
    document: Document, line: int, on_gpu: dict[str, str], may_sweep: bool
) -> Iterator[types.Command]:
    argument = {"uri": document.uri, "line": line - 1}
    figures = document.figures()[line]
    if kernels := figures.kernels or (figures.preview.kernels if figures.preview else ()):
        is_cuda = not kernels[0].triton and not is_opencl(document.path)
        lenses = kernel_commands.LENSES | on_gpu if figures.kernels else kernel_commands.LENSES
        for command, title in (lenses if is_cuda else {"warpgauge.sass": "SASS"}).items():
            yield types.Command(title, command, arguments=[argument])
    signature = signature_at(document.code, line) if may_sweep else None
    if signature and notations(document.code, signature, "sweep"):
        yield types.Command("Sweep", "warpgauge.sweep", arguments=[argument])
        if on_gpu and notations(document.code, signature, "bench"):
            yield types.Command("Sweep and time", "warpgauge.sweep", arguments=[{**argument, "time": True}])


def register(server: Server) -> None:
    @server.feature(types.TEXT_DOCUMENT_CODE_LENS)
    def code_lenses(params: types.CodeLensParams) -> list[types.CodeLens]:
        document = server.documents.get(params.text_document.uri)
        if document is None or not server.settings(document).code_lens:
            return []
        on_gpu = gpu_commands.lenses(server, document)
        # Without such a comment, the text need not be parsed after each key.
        may_sweep = "warpgauge:" in document.text and "sweep" in document.text
        return [
            types.CodeLens(types.Range(document.positions.at(line, 1), document.positions.at(line)), command)
            for line, figures in sorted(document.figures().items())
            if not figures.launches
            for command in _offered(document, line, on_gpu, may_sweep)
        ]
