"""Reads warpgauge.toml."""

from __future__ import annotations

import re
import tomllib
from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import Any

from warpgauge.base.problem import BadFile, read_project_file
from warpgauge.model import Location, SettingProblem
from warpgauge.model.findings import Loss
from warpgauge.occupancy.architectures import misspelt
from warpgauge.project.budgets import BUDGETS, is_meant_as_budget, unknown_arch
from warpgauge.settings import MACHINE_KEYS, Settings, may_affect_figures, validate

SETTINGS_FILE = "warpgauge.toml"


def project_settings(path: str, overridden: Collection[str]) -> tuple[dict[str, Any], list[SettingProblem]]:
    """The usable values of a warpgauge.toml, and what is wrong with the others.

    The keys in `overridden` are set elsewhere, so nothing is lost with their values.
    """
    try:
        text = read_project_file(path)
        values, problems = validate(given := tomllib.loads(text))
    except BadFile as bad:
        return {}, [replace(bad.problem, loss=Loss.FIGURES)]
    except (ValueError, RecursionError) as error:
        place = re.search(r"line (\d+), column (\d+)", str(error))
        line, column = map(int, place.groups()) if place else (text.rstrip().count("\n") + 1, 1)
        message = f"{SETTINGS_FILE} is not valid TOML and is ignored: {error}"
        return {}, [SettingProblem(Location(path, line, column), message, Loss.FIGURES)]
    for key in MACHINE_KEYS & values.keys():
        del values[key]
        problems[key] = (
            f"setting '{key}' is ignored in a project's own file; set it in the editor or on the command"
        )
    found = [
        SettingProblem(
            Location(path, _line_of(key, text)),
            message,
            None if key in overridden else _loss(key, given[key]),
        )
        for key, message in problems.items()
    ]
    archs = Settings.of(values).arch
    if wrong_archs := misspelt(archs):
        values["arch"] = [each for each in archs if each not in wrong_archs]
        loss = None if "arch" in overridden else Loss.FIGURES
        found += (
            SettingProblem(_place_of("arch", [name], path, text), why, loss)
            for name, why in wrong_archs.items()
        )
    for budget in list(values.get(BUDGETS, ())):
        if wrong := unknown_arch(budget):
            values[BUDGETS].remove(budget)
            written = re.search(rf"arch\W+{re.escape(budget['arch'])}", text)
            line = text.count("\n", 0, written.start()) + 1 if written else _line_of(BUDGETS, text)
            found.append(SettingProblem(Location(path, line), wrong, Loss.BUDGET))
    return values, found


def _loss(key: str, value: object) -> Loss | None:
    if may_affect_figures(key, value):
        return Loss.FIGURES
    return Loss.BUDGET if is_meant_as_budget(key, value) else None


def place_of_flag(flag: str, path: str, text: str) -> Location:
    """Where a flag stands in the list `flags`. It may be spelt there with other dashes, or in two items."""
    name, _, value = flag.lstrip("-").partition("=")
    return _place_of("flags", [flag.lstrip("-"), value, name], path, text)


def _place_of(key: str, spellings: Sequence[str], path: str, text: str) -> Location:
    """The first of these that stands in the key's value, or else the key."""
    first = _line_of(key, text)
    for words in filter(None, spellings):
        written = re.compile(rf"(?<![\w-])-*{re.escape(words)}(?![\w-])")
        for number, line in enumerate(text.split("\n")[first - 1 :], first):
            if found := written.search(line.partition("#")[0]):
                return Location(path, number, found.start() + 1, found.end() + 1)
    return Location(path, first)


def _line_of(key: str, text: str) -> int:
    match = re.search(rf"""^[ \t\["']*{re.escape(key)}\b""", text, re.MULTILINE)
    return text.count("\n", 0, match.start()) + 1 if match else 1
