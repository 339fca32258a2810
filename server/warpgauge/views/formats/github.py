"""Findings as the commands that GitHub Actions turns into annotations."""

from __future__ import annotations

from pathlib import Path

from warpgauge.model import Finding, Severity
from warpgauge.views.text import one_line, printable

_LEVELS = {Severity.ERROR: "error", Severity.WARNING: "warning"}


def _data(text: str) -> str:
    return printable(text).replace("%", "%25").replace("\n", "%0A")


def _property(text: str) -> str:
    return _data(text).replace(":", "%3A").replace(",", "%2C")


def relative(path: str, root: str) -> str:
    return Path(path).relative_to(root).as_posix() if Path(path).is_relative_to(root) else path


def annotation(finding: Finding, root: str, fails: bool = False) -> str:
    """What `fails` the run is an error, whatever its severity."""
    place, level = finding.location, _LEVELS.get(Severity.ERROR if fails else finding.severity, "notice")
    properties = {"file": relative(place.path, root), "line": place.line, "col": place.column}
    properties |= {"endColumn": place.end_column, "title": f"warpgauge: {finding.code}"}
    listed = ",".join(f"{name}={_property(str(value))}" for name, value in properties.items() if value)
    return f"::{level} {listed}::{_data(finding.message)}"


def error(text: str) -> str:
    return f"::error title=warpgauge::{_data(text)}"


def notice(text: str) -> str:
    return f"::notice title=warpgauge::{_data(text)}"


def log_line(text: str) -> str:
    """Makes a line safe to log: the runner obeys the old `##[command]` form anywhere in a line.

    The line must start with our own words, because a leading `::` is not escaped.
    """
    return one_line(text).replace("##[", "## [")
