"""The flags that nvcc takes from the environment.

They are read here and join a file's other flags, so the nvcc that we run must not see them again.
"""

from __future__ import annotations

import os
import re
from collections.abc import Mapping
from dataclasses import dataclass

from warpgauge.model import FlagOrigin, WarpgaugeError
from warpgauge.toolchain.options import Options, joined, parse

VARIABLES = (FlagOrigin.PREPENDED, FlagOrigin.APPENDED)
WITHOUT_FLAGS = {variable.value: "" for variable in VARIABLES}


@dataclass(frozen=True)
class EnvironmentFlags:
    before: Options
    after: Options

    @property
    def origins(self) -> tuple[FlagOrigin, ...]:
        return tuple(name for name, given in zip(VARIABLES, (self.before, self.after), strict=True) if given)

    def around(self, options: Options) -> Options:
        return joined(joined(self.before, options), self.after)


def environment_flags(directory: str) -> EnvironmentFlags:
    """`directory` is where nvcc would run, from which relative paths start."""
    return EnvironmentFlags(*(_read(variable, directory) for variable in VARIABLES))


def assignments(builds_variables: Mapping[str, str]) -> list[str]:
    """nvcc's own variables, where a build gives them other values than the user does."""
    values = {name: builds_variables.get(name, "") for name in VARIABLES}
    return [f"{name}={value}" for name, value in values.items() if value != os.environ.get(name, "")]


def variable_words(value: str) -> list[str]:
    """Unlike a shell, nvcc keeps quotes, and only double ones hold a word together."""
    return re.findall(r'(?:"[^"]*"|\S)+', value)


def _read(variable: str, directory: str) -> Options:
    try:
        return parse(variable_words(os.environ.get(variable, "")), directory)
    except WarpgaugeError as error:
        raise WarpgaugeError(f"{variable}: {error}") from error


def unsetting_prefix() -> tuple[str, ...]:
    """What goes before a command that already holds these flags, for a shell that has them set."""
    words = [word for name in WITHOUT_FLAGS if os.environ.get(name, "").strip() for word in ("-u", name)]
    return ("env", *words) if words else ()
