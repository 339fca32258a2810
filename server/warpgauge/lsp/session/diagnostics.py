"""textDocument/publishDiagnostics"""

from __future__ import annotations

import os
from collections.abc import Iterable
from functools import cache

from lsprotocol import types

from warpgauge.features.explain import page_path
from warpgauge.lsp.session.document import Document
from warpgauge.lsp.session.findings import PlacedFindings
from warpgauge.lsp.session.server import Server
from warpgauge.model import Code, Finding, Location, Related, Severity
from warpgauge.source.directives import includes
from warpgauge.views.editor.compact import shortened_finding
from warpgauge.views.text import printable

_SEVERITIES = dict(zip(Severity, types.DiagnosticSeverity, strict=True))


def publish(server: Server, document: Document, findings: Iterable[Finding]) -> None:
    """Sends a run's findings, which must be about the present texts.

    A file, open or not, shows what any open document has found in it.
    """
    before, is_live = document.findings, server.settings(document).diagnostics == "live"
    document.findings = PlacedFindings.of(
        _with_error_at_include(document, tuple(findings)), cache(server.text_of), is_live
    )
    for path in before.paths | document.findings.paths | {document.path}:
        _send(server, path)


def follow_edit(server: Server, document: Document) -> None:
    """Moves the findings with the text, without waiting for a compile. Also for a file just opened."""
    if any(document.path in each.findings.paths for each in server.documents.values()):
        _send(server, document.path)


def withdraw(server: Server, document: Document) -> None:
    """Removes the findings of a document that has been closed."""
    if server.uri_of(document.path) != document.uri:
        server.text_document_publish_diagnostics(types.PublishDiagnosticsParams(document.uri, []))
    for path in document.findings.paths | {document.path}:
        if path != document.path or document.is_file:
            _send(server, path)


def _send(server: Server, path: str) -> None:
    own = [each for each in server.documents.values() if each.path == path]
    found: dict[tuple[Code, int], tuple[Document, list[Finding]]] = {}
    text_of = cache(server.text_of)
    # Two files that include one header find much the same in it, so each line and code has one source.
    for document in sorted(server.documents.values(), key=lambda each: (each.path != path, each.path)):
        for finding in document.findings.now(text_of, path):
            source, on_line = found.setdefault((finding.code, finding.location.line), (document, []))
            if source is document:
                on_line.append(finding)
    diagnostics = [diagnostic_of(server, finding) for _, on_line in found.values() for finding in on_line]
    targets: list[tuple[str, int | None]] = [(each.uri, each.version) for each in own]
    for uri, version in targets or [(server.uri_of(path), None)]:
        server.text_document_publish_diagnostics(types.PublishDiagnosticsParams(uri, diagnostics, version))


def _with_error_at_include(document: Document, findings: tuple[Finding, ...]) -> tuple[Finding, ...]:
    """If all compile errors are in other files, adds one in this file, so that it does not look clean."""
    errors = [finding for finding in findings if finding.code == Code.COMPILE_ERROR]
    if not errors or any(error.location.path == document.path for error in errors):
        return findings
    first, name = errors[0].uncut(), os.path.basename(errors[0].location.path)
    lines = [each.location.line for each in first.related if each.location.path == document.path]
    lines += [
        document.positions.lines.line_of(i.span.start)
        for i in includes(document.text)
        if i.name.endswith(name)
    ]
    if not lines and not document.failure:
        return findings  # an includer's error that costs this header nothing
    message = f"in {name}:{first.location.line}: {first.message}"
    place = Location(document.path, lines[0] if lines else 1)
    related = (Related(first.location, first.message),)
    return (
        *findings,
        Finding(first.code, first.severity, place, "", related, details=first.details).saying(message),
    )


def diagnostic_of(server: Server, finding: Finding) -> types.Diagnostic:
    def placed(location: Location) -> types.Location:
        return types.Location(
            server.uri_of(location.path), server.positions_in(location.path).of_location(location)
        )

    if finding.code == Code.REGISTER_SPILL and server.client_can("experimental.warpgauge.compactHover"):
        finding = shortened_finding(finding)
    return types.Diagnostic(
        range=placed(finding.location).range,
        message=printable(server.as_shown(finding.message)),
        severity=_SEVERITIES[finding.severity],
        code=str(finding.code),
        code_description=types.CodeDescription(page_path(finding.code).as_uri()),
        source="warpgauge",
        related_information=[
            types.DiagnosticRelatedInformation(placed(each.location), printable(each.message))
            for each in finding.related
        ],
    )
