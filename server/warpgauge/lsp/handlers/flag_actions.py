"""The code actions on a kernel whose figures are approximate because its flags are not known."""

from __future__ import annotations

import os
from collections.abc import Iterator

from lsprotocol import types

from warpgauge.features.configure.draft import drafted_settings, existing_settings
from warpgauge.lsp.session.document import Document
from warpgauge.lsp.session.server import Server
from warpgauge.model import Accuracy, WarpgaugeError
from warpgauge.project.settings_file import SETTINGS_FILE
from warpgauge.project.tree import project_root
from warpgauge.source.signatures import signature_at


def ask_or_draft(
    server: Server, document: Document, params: types.CodeActionParams
) -> Iterator[types.CodeAction]:
    if not _lacks_flags(document, params.range.start.line + 1):
        return
    about, kind = [{"uri": document.uri}], types.CodeActionKind.QuickFix
    if server.settings(document).build_scripts:
        title = "Ask the build for its flags (runs the project's CMake, make or setup.py)"
        yield types.CodeAction(
            title, kind=kind, command=types.Command(title, "warpgauge.configure", arguments=about)
        )
    try:
        edit = creating(server, *draft_for(server, document))
    except WarpgaugeError:
        return
    title = f"Draft a {SETTINGS_FILE} from the flags that are known"
    command = None if edit else types.Command(title, "warpgauge.draftSettings", arguments=about)
    yield types.CodeAction(title, kind=kind, edit=edit, command=command)


def _lacks_flags(document: Document, line: int) -> bool:
    signature = signature_at(document.code, line)
    figures = document.figures().get(signature.line if signature else line)
    if not figures or any(each.library or each.is_prebuilt for each in figures.report.compilations):
        return False
    launched = {launch.mangled_name for launch in figures.launches}
    kernels = figures.kernels or [each for each in figures.report.kernels if each.mangled_name in launched]
    return any(kernel.accuracy == Accuracy.APPROXIMATE for kernel in kernels)


def draft_for(server: Server, document: Document) -> tuple[str, str]:
    """The path and the text."""
    root = project_root(document.path, server.roots)
    if existing := existing_settings(document.path, root):
        raise WarpgaugeError(f"{existing} exists already")
    if not document.report or not document.report.compilations:
        raise WarpgaugeError("this file has not been compiled yet")
    return os.path.join(root, SETTINGS_FILE), drafted_settings(document.report, root)


def creating(server: Server, path: str, text: str) -> types.WorkspaceEdit | None:
    """None for a client that cannot create files. The edit fails if the file has appeared meanwhile."""
    operations = server.client_can("workspace.workspace_edit.resource_operations") or ()
    if types.ResourceOperationKind.Create not in operations:
        return None
    uri, start = server.uri_of(path), types.Position(0, 0)
    file = types.OptionalVersionedTextDocumentIdentifier(uri=uri, version=None)
    filling = types.TextDocumentEdit(file, [types.TextEdit(types.Range(start, start), text)])
    return types.WorkspaceEdit(document_changes=[types.CreateFile(uri), filling])
