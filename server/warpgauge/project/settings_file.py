"""warpgauge.toml, compile_flags.txt and the flags in .clangd."""

from __future__ import annotations

import os
import re
import tomllib
from typing import Any

from warpgauge.base.files import read_text
from warpgauge.model import Finding, WarpgaugeError
from warpgauge.project.problem import BadFile
from warpgauge.settings import MACHINE_KEYS, validate

SETTINGS_FILE = "warpgauge.toml"


def _read(path: str) -> str:
    try:
        return read_text(path)
    except WarpgaugeError as error:
        raise BadFile(path, str(error)) from error


def project_settings(path: str) -> tuple[dict[str, Any], list[Finding]]:
    """The usable values of a warpgauge.toml, and what is wrong with the others."""
    try:
        text = _read(path)
        values, problems = validate(tomllib.loads(text))
    except BadFile as bad:
        return {}, [bad.finding]
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        place = re.search(r"line (\d+), column (\d+)", str(error))
        line, column = map(int, place.groups()) if place else (text.rstrip().count("\n") + 1, 1)
        return {}, [
            BadFile(path, f"{SETTINGS_FILE} is not valid TOML and is ignored: {error}", line, column).finding
        ]
    for key in MACHINE_KEYS & values.keys():
        del values[key]
        problems[key] = (
            f"setting '{key}' is ignored in a project's own file; set it in the editor or on the command"
        )
    return values, [BadFile(path, message, _line_of(key, text)).finding for key, message in problems.items()]


def _line_of(key: str, text: str) -> int:
    match = re.search(rf"""^[ \t\["']*{re.escape(key)}\b""", text, re.MULTILINE)
    return text.count("\n", 0, match.start()) + 1 if match else 1


def compile_flags(path: str) -> list[str]:
    """One argument on each line."""
    return [line.strip() for line in _read(path).split("\n") if line.strip()]


def clangd_flags(path: str, source: str) -> list[str]:
    """What the fragments of a .clangd that apply to `source` add."""
    import yaml

    relative = os.path.relpath(source, os.path.dirname(path))
    flags: list[str] = []
    try:
        for fragment in yaml.safe_load_all(_read(path)):
            condition = (fragment or {}).get("If") or {}
            matches, excludes = (
                [re.fullmatch(pattern, relative) for pattern in _as_list(condition.get(key))]
                for key in ("PathMatch", "PathExclude")
            )
            if (any(matches) or not matches) and not any(excludes):
                flags += _as_list(((fragment or {}).get("CompileFlags") or {}).get("Add"))
    except (yaml.YAMLError, AttributeError, re.error) as error:
        mark = getattr(error, "problem_mark", None)
        cause = f".clangd cannot be read and is ignored: {getattr(error, 'problem', error)}"
        raise BadFile(path, cause, *((mark.line + 1, mark.column + 1) if mark else ())) from error
    return flags


def _as_list(value: object) -> list[str]:
    return [item for item in (value if isinstance(value, list) else [value]) if isinstance(item, str)]
