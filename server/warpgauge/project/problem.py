"""A fault in one of the project's own files. Analysis goes on without that file."""

from __future__ import annotations

from warpgauge.model import Code, Finding, Location, Severity, WarpgaugeError


class BadFile(WarpgaugeError):
    def __init__(self, path: str, cause: str, line: int = 1, column: int = 1) -> None:
        super().__init__(f"{path}:{line}:{column}: {cause}")
        self.finding = Finding(Code.BAD_SETTING, Severity.WARNING, Location(path, line, column), cause)
