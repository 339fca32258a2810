"""Findings as SARIF 2.1.0, for code scanning."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from urllib.parse import quote

from warpgauge.checks.check import Check
from warpgauge.checks.registry import checks
from warpgauge.model import Code, Finding, Location, Report, Severity
from warpgauge.views.formats.as_json import Json
from warpgauge.views.text import detail, printable

_SCHEMA = "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"
_ROOT = "%SRCROOT%"
_LEVELS = {Severity.ERROR: "error", Severity.WARNING: "warning"}


def sarif(
    report: Report, root: str, notes: Sequence[str], completed: bool, version: str, pages: Mapping[Code, str]
) -> Json:
    """Paths under `root` are relative to it. `pages` explain each code in Markdown."""
    rules = [_rule(check, pages[code]) for code, check in checks().items()]
    notifications = [{"level": "warning", "message": _message(note)} for note in notes]
    run = {
        "tool": {"driver": {"name": "warpgauge", "version": version, "rules": rules}},
        "invocations": [{"executionSuccessful": completed, "toolExecutionNotifications": notifications}],
        "originalUriBaseIds": {_ROOT: {"uri": Path(root).as_uri().rstrip("/") + "/"}},
        "columnKind": "unicodeCodePoints",
        "results": [_result(finding, root) for finding in report.diagnostics],
    }
    return {"$schema": _SCHEMA, "version": "2.1.0", "runs": [run]}


def _rule(check: Check, page: str) -> Json:
    body = page.partition("\n\n")[2]  # without the title
    return {
        "id": check.code,
        "shortDescription": {"text": check.summary},
        "fullDescription": _message(" ".join(body.partition("\n\n")[0].split())),
        "help": {"text": body, "markdown": body},
        "defaultConfiguration": {"level": _LEVELS.get(check.severity, "note")},
    }


def _result(finding: Finding, root: str) -> Json:
    return {
        "ruleId": finding.code,
        "level": _LEVELS.get(finding.severity, "note"),
        "message": _message("\n".join([finding.message, *map(detail, finding.details)])),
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
