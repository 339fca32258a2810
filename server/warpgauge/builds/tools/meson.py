"""Asks Meson, by setting up a build beside the copy of the project."""

from __future__ import annotations

import configparser
import json
import os
import re
import shutil
from collections.abc import Iterator
from contextlib import suppress

from warpgauge.base.files import text_or_nothing
from warpgauge.builds.choices import guarded_words
from warpgauge.builds.model import Choice
from warpgauge.builds.tools.generated import take_commands
from warpgauge.builds.trial import TOKEN, Trial

_MOST_ROUNDS = 8


def made(build_folder: str, script: str) -> bool:
    source = f'"source": {json.dumps(os.path.dirname(script))}'
    return source in text_or_nothing(os.path.join(build_folder, "meson-info", "meson-info.json"))


def ask(trial: Trial) -> None:
    meson, question = trial.program("meson"), trial.question
    options = [*_of_build_folder(trial), *question.arguments, *question.choices]
    trial.announce("meson", "setup", *options, trial.folder)
    for _ in range(_MOST_ROUNDS):
        shutil.rmtree(trial.build, ignore_errors=True)
        ended = trial.run([meson, "setup", "--wrap-mode=nodownload", *options, trial.build, trial.folder])
        place = re.search(r"(?m)^(.*meson\.build):(\d+):\d+: (ERROR: .*)", ended.output)
        if not ended.status or not place or not _stand_in(trial, place[1], int(place[2]), place[3]):
            break
    take_commands(trial)
    if ended.status:
        trial.reply.fail(place[3] if place else ended.output[-200:], ended.output)
    trial.reply.choices += _choices(trial)


def _stand_in(trial: Trial, script: str, line: int, error: str) -> bool:
    """Puts a dependency that only carries a token in the place of the one that the line asks for."""

    def replaced(text: str) -> str:
        *before, rest = text.split("\n", line - 1)
        call = re.compile(
            r"""(?<![\w.])(?:\w+\.find_library|dependency)\(\s*'([\w.+-]+)'(?:[^()]|\([^()]*\))*\)"""
        )
        found = call.search(rest)
        if not found or "\n" in rest[: found.start()]:
            return text
        token = TOKEN + re.sub(r"\W", "_", found[1])
        stand_in = f"declare_dependency(compile_args: '-D{token}'" + "\n" * found[0].count("\n") + ")"
        return "\n".join([*before, rest.replace(found[0], stand_in, 1)])

    path = trial.copy.original(os.path.normpath(os.path.join(trial.folder, script)))
    return bool(re.search(r"not found|downloading is disabled", error)) and trial.copy.edit(path, replaced)


def _of_build_folder(trial: Trial) -> list[str]:
    given = configparser.ConfigParser(delimiters="=", interpolation=None)
    if folder := trial.question.build_folder:
        trial.looked_at[path := os.path.join(folder, "meson-private", "cmd_line.txt")] = True
        with suppress(configparser.Error):
            given.read_string(text_or_nothing(path))
    return [f"-D{name}={value}" for name, value in given.items("options")] if "options" in given else []


def _choices(trial: Trial) -> Iterator[Choice]:
    texts = [text_or_nothing(path) for path in trial.scripts_read(r"meson\.build$|meson[._]options")]
    lines = "\n".join(texts).split("\n")
    for name, kind in re.findall(
        r"option\(\s*'([\w-]+)'\s*,\s*type\s*:\s*'(boolean|feature)'", "\n".join(texts)
    ):
        tests = (number for number, line in enumerate(lines) if f"get_option('{name}')" in line)
        clues = (
            guarded_words(lines[at : at + 60], r"\s*if\b", r"\s*endif\b", r"\s*el(?:se|if)\b") for at in tests
        )
        yield Choice(f"-D{name}={'true' if kind == 'boolean' else 'enabled'}", frozenset[str]().union(*clues))
