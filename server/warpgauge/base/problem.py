"""An error in one of the project's configuration files. Analysis goes on without that file."""

from __future__ import annotations

from warpgauge.base.files import read_text
from warpgauge.model import Location, SettingProblem, WarpgaugeError


class BadFile(WarpgaugeError):
    def __init__(self, path: str, cause: str, line: int = 1, column: int = 1) -> None:
        super().__init__(f"{path}:{line}:{column}: {cause}")
        self.problem = SettingProblem(Location(path, line, column), cause)


def read_project_file(path: str) -> str:
    try:
        return read_text(path)
    except WarpgaugeError as error:
        raise BadFile(path, str(error)) from error
