"""textDocument/publishDiagnostics"""

from __future__ import annotations

import os
from collections.abc import Iterable
from pathlib import Path

from lsprotocol import types

from warpgauge.checks.registry import checks
from warpgauge.lsp.session.document import Document
from warpgauge.lsp.session.server import Server
from warpgauge.model import Code, Finding, Location, Related, Severity
from warpgauge.source.directives import includes
from warpgauge.views.text import printable

_SEVERITIES = dict(zip(Severity, types.DiagnosticSeverity, strict=True))
_PACKAGE = Path(__file__).parents[2]
# A wheel carries the pages; a checkout has them in docs/.
_PAGES = (
    _PACKAGE / "findings" if (_PACKAGE / "findings").is_dir() else _PACKAGE.parents[1] / "docs" / "findings"
)


def publish(server: Server, document: Document, findings: Iterable[Finding]) -> None:
    """Sends a document's findings. A file that is not open shows what the open documents found in it."""
    before, document.findings = document.findings, _with_error_at_include(document, tuple(findings))
    open_paths = {each.path for each in server.documents.values()}
    _send(server, document.uri, document.path, document.findings, document.version)
    for path in {finding.location.path for finding in (*before, *document.findings)} - open_paths:
        if path != document.path:
            _publish_closed(server, path)


def withdraw(server: Server, document: Document) -> None:
    """Removes the findings of a document that has been closed."""
    _send(server, document.uri, document.path, (), None)
    open_paths = {each.path for each in server.documents.values()}
    for path in {finding.location.path for finding in document.findings} - open_paths - {document.path}:
        _publish_closed(server, path)


def _publish_closed(server: Server, path: str) -> None:
    found = dict.fromkeys(finding for each in server.documents.values() for finding in each.findings)
    _send(server, server.uri_of(path), path, found, None)


def _send(server: Server, uri: str, path: str, findings: Iterable[Finding], version: int | None) -> None:
    diagnostics = [diagnostic_of(server, finding) for finding in findings if finding.location.path == path]
    server.text_document_publish_diagnostics(types.PublishDiagnosticsParams(uri, diagnostics, version))


def _with_error_at_include(document: Document, findings: tuple[Finding, ...]) -> tuple[Finding, ...]:
    """If all compile errors are in other files, adds one in this file, so that it does not look clean."""
    errors = [finding for finding in findings if finding.code == Code.COMPILE_ERROR]
    if not errors or any(error.location.path == document.path for error in errors):
        return findings
    first, name = errors[0], os.path.basename(errors[0].location.path)
    lines = [each.location.line for each in first.related if each.location.path == document.path]
    lines += [
        document.positions.lines.line_of(i.span.start)
        for i in includes(document.text)
        if i.name.endswith(name)
    ]
    message = f"in {name}:{first.location.line}: {first.message}"
    place = Location(document.path, lines[0] if lines else 1)
    return (
        *findings,
        Finding(first.code, first.severity, place, message, (Related(first.location, first.message),)),
    )


def diagnostic_of(server: Server, finding: Finding) -> types.Diagnostic:
    def placed(location: Location) -> types.Location:
        return types.Location(
            server.uri_of(location.path), server.positions_in(location.path).of_location(location)
        )

    return types.Diagnostic(
        range=placed(finding.location).range,
        message=printable(finding.message),
        severity=_SEVERITIES[finding.severity],
        code=str(finding.code),
        code_description=types.CodeDescription((_PAGES / checks()[finding.code].page).as_uri()),
        source="warpgauge",
        related_information=[
            types.DiagnosticRelatedInformation(placed(each.location), printable(each.message))
            for each in finding.related
        ],
    )
