"""Reads warpgauge.toml."""

from __future__ import annotations

import re
import tomllib
from typing import Any

from warpgauge.model import SettingProblem
from warpgauge.project.problem import BadFile, read_project_file
from warpgauge.settings import MACHINE_KEYS, validate

SETTINGS_FILE = "warpgauge.toml"


def project_settings(path: str) -> tuple[dict[str, Any], list[SettingProblem]]:
    """The usable values of a warpgauge.toml, and what is wrong with the others."""
    try:
        text = read_project_file(path)
        values, problems = validate(tomllib.loads(text))
    except BadFile as bad:
        return {}, [bad.problem]
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        place = re.search(r"line (\d+), column (\d+)", str(error))
        line, column = map(int, place.groups()) if place else (text.rstrip().count("\n") + 1, 1)
        return {}, [
            BadFile(path, f"{SETTINGS_FILE} is not valid TOML and is ignored: {error}", line, column).problem
        ]
    for key in MACHINE_KEYS & values.keys():
        del values[key]
        problems[key] = (
            f"setting '{key}' is ignored in a project's own file; set it in the editor or on the command"
        )
    return values, [BadFile(path, message, _line_of(key, text)).problem for key, message in problems.items()]


def _line_of(key: str, text: str) -> int:
    match = re.search(rf"""^[ \t\["']*{re.escape(key)}\b""", text, re.MULTILINE)
    return text.count("\n", 0, match.start()) + 1 if match else 1
