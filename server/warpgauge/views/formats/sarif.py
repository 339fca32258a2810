"""Findings as SARIF 2.1.0, for code scanning."""

from __future__ import annotations

import os
from collections.abc import Sequence
from pathlib import Path
from urllib.parse import quote

from warpgauge.checks.registry import checks
from warpgauge.model import Finding, Location, Report, Severity
from warpgauge.views.formats.as_json import Json
from warpgauge.views.text import printable

_SCHEMA = "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"
_ROOT = "%SRCROOT%"
_LEVELS = {Severity.ERROR: "error", Severity.WARNING: "warning"}


def sarif(report: Report, root: str, notes: Sequence[str], completed: bool, version: str) -> Json:
    """Paths under `root` are relative to it."""
    rules = [{"id": code, "shortDescription": {"text": check.summary}} for code, check in checks().items()]
    notifications = [{"level": "warning", "message": _message(note)} for note in notes]
    run = {
        "tool": {"driver": {"name": "warpgauge", "version": version, "rules": rules}},
        "invocations": [{"executionSuccessful": completed, "toolExecutionNotifications": notifications}],
        "originalUriBaseIds": {_ROOT: {"uri": Path(root).as_uri().rstrip("/") + "/"}},
        "columnKind": "unicodeCodePoints",
        "results": [_result(finding, root) for finding in report.diagnostics],
    }
    return {"$schema": _SCHEMA, "version": "2.1.0", "runs": [run]}


def _result(finding: Finding, root: str) -> Json:
    return {
        "ruleId": finding.code,
        "level": _LEVELS.get(finding.severity, "note"),
        "message": _message(finding.message),
        "locations": [_location(finding.location, root)],
        "relatedLocations": [
            {"id": number, **_location(each.location, root), "message": _message(each.message)}
            for number, each in enumerate(finding.related, 1)
        ],
    }


def _message(text: str) -> Json:
    """In SARIF, braces mark arguments and `[text](target)` is a link."""
    text = printable(text).replace("{", "{{").replace("}", "}}")
    if "](" in text:
        text = text.replace("\\", "\\\\").replace("[", "\\[").replace("]", "\\]")
    return {"text": text}


def _location(location: Location, root: str) -> Json:
    path = Path(location.path)
    artifact = {"uri": path.as_uri()}
    if path.is_relative_to(root):
        artifact = {"uri": quote(os.fsencode(path.relative_to(root).as_posix())), "uriBaseId": _ROOT}
    region = {"startLine": max(location.line, 1), "startColumn": max(location.column, 1)}
    if location.end_column:
        region["endColumn"] = location.end_column
    return {"physicalLocation": {"artifactLocation": artifact, "region": region}}
