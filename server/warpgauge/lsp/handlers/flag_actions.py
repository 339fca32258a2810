"""The code actions on a kernel whose figures are approximate because its flags are not known."""

from __future__ import annotations

import os
from collections.abc import Iterator

from lsprotocol import types

from warpgauge.base.sandbox import running
from warpgauge.features.configure.draft import drafted_settings, existing_settings
from warpgauge.lsp.session.document import Document
from warpgauge.lsp.session.server import Server
from warpgauge.model import Caveat, CaveatKind, WarpgaugeError
from warpgauge.project.settings_file import SETTINGS_FILE
from warpgauge.project.tree import project_root
from warpgauge.source.signatures import signature_at

_CURED_BY_ASKING = {CaveatKind.UNASKED_BUILD, CaveatKind.CHANGED_BUILD}
_CURED_BY_LISTING = {
    CaveatKind.UNASKED_BUILD,
    CaveatKind.UNREAD_BUILD,
    CaveatKind.FAILED_BUILD,
    CaveatKind.NOT_IN_BUILD,
}


def ask_or_draft(
    server: Server, document: Document, params: types.CodeActionParams
) -> Iterator[types.CodeAction]:
    """At most one action, and only one that can remove the mark."""
    kinds = {caveat.kind for caveat in _caveats_at(document, params.range.start.line + 1)}
    about, kind = [{"uri": document.uri}], types.CodeActionKind.QuickFix
    may_ask = not server.withholds_trust and (server.options.get("trusted") or running.is_available())
    if may_ask and kinds & _CURED_BY_ASKING:
        title = "Ask the build for its flags (runs the project's build scripts)"
        yield types.CodeAction(
            title, kind=kind, command=types.Command(title, "warpgauge.configure", arguments=about)
        )
        return
    # Listed flags are the whole build, so a draft would take the real flags from all the build's other files.
    if not kinds & _CURED_BY_LISTING or CaveatKind.BORROWED_FLAGS in kinds:
        return
    try:
        edit = creating(server, *draft_for(server, document))
    except WarpgaugeError:
        return
    title = f"Draft a {SETTINGS_FILE} from the flags that are known"
    # A client applies the edit before it runs the command, which then only has to open the file.
    argument = {"uri": document.uri, "drafted": edit is not None}
    command = types.Command(title, "warpgauge.draftSettings", arguments=[argument])
    yield types.CodeAction(title, kind=kind, edit=edit, command=command)


def _caveats_at(document: Document, line: int) -> list[Caveat]:
    signature = signature_at(document.code, line)
    figures = document.figures().get(signature.line if signature else line)
    if not figures or any(each.library or each.is_prebuilt for each in figures.report.compilations):
        return []
    kernels = figures.kernels or figures.report.kernels_of(figures.launches or figures.uses)
    return [caveat for kernel in kernels for caveat in kernel.caveats]


def draft_path(server: Server, document: Document) -> str:
    return os.path.join(project_root(document.path, server.roots), SETTINGS_FILE)


def draft_for(server: Server, document: Document) -> tuple[str, str]:
    """The path and the text."""
    root = project_root(document.path, server.roots)
    if existing := existing_settings(document.path, root):
        raise WarpgaugeError(f"{existing} exists already")
    if not document.report or not document.report.compilations:
        raise WarpgaugeError("this file has not been compiled yet")
    return draft_path(server, document), drafted_settings(document.report, root)


def creating(server: Server, path: str, text: str) -> types.WorkspaceEdit | None:
    """None for a client that cannot create files. The edit fails if the file has appeared meanwhile."""
    operations = server.client_can("workspace.workspace_edit.resource_operations") or ()
    if types.ResourceOperationKind.Create not in operations:
        return None
    uri, start = server.uri_of(path), types.Position(0, 0)
    file = types.OptionalVersionedTextDocumentIdentifier(uri=uri, version=None)
    filling = types.TextDocumentEdit(file, [types.TextEdit(types.Range(start, start), text)])
    return types.WorkspaceEdit(document_changes=[types.CreateFile(uri), filling])
