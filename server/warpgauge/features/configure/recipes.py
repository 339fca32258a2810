"""Has the shell work out the commands in the lines that `make -n` prints, without running those commands.

The lines still hold variables, backquotes, globs, loops and `cd`. So each is run, with its compiler or make
replaced by a function that prints its arguments, and every other program by nothing.
"""

from __future__ import annotations

import os
import re
import shlex
import shutil
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from warpgauge.features.configure.workshop import Workshop
from warpgauge.project.builds.leftovers.shell import statements

_WORD = r"""(?:'[^']*'|"(?:\\.|[^"\\])*"|`[^`]*`|\$\([^()]*\)|\\.|[^\s'"`\\])"""
_START = re.compile(rf"(?:(?:if|then|else|elif|do|\{{|!)(?:\s+|$))*(?:\w+={_WORD}*+(?:\s+|$))*")
_REDIRECTION = re.compile(rf"\s+(?:\d?>>?|&>)&?\s*{_WORD}++\s*$")
_KEPT = set("cd pushd popd mkdir export unset test [ [[ true false for done fi } . source".split())
_ENDLESS_WITHOUT_PROGRAMS = {"while", "until", "case"}
_RECORDER = r"""
_record() { { printf '%s\0' "$PWD" "$@"; printf '\2'; env -0; printf '\1'; } >&3; }
exec 3>&1 >&2
"""
_WANTED = re.compile(r"nvcc|clang|\.cu\b|\bg?make\b")


@dataclass(frozen=True)
class Call:
    directory: str
    words: tuple[str, ...]
    variables: Mapping[str, str]


def may_matter(line: str) -> bool:
    return bool(_WANTED.search(line))


def calls_in(
    lines: Sequence[str], folder: str, exported: Mapping[str, str], workshop: Workshop
) -> list[Call]:
    script = workshop.temporary / "recipes.sh"
    harmless = (f"(eval {shlex.quote(each)})\n" for line in lines if (each := _harmless(line)))
    script.write_bytes(os.fsencode(_RECORDER + "".join(harmless)))
    printed = workshop.run([shutil.which("bash") or "/bin/sh", str(script)], folder, exported).stdout
    return list(_calls(os.fsdecode(printed)))


def _calls(printed: str) -> Iterator[Call]:
    for record in printed.split("\0\1")[:-1]:
        call, _, environment = record.partition("\0\2")
        directory, *words = call.split("\0")
        yield Call(
            directory, tuple(words), dict(each.partition("=")[::2] for each in environment.split("\0"))
        )


def _harmless(line: str) -> str | None:
    parts = []
    for text, operator in statements(line):
        start = found[0] if (found := _START.match(text)) else ""
        command = text[len(start) :]
        while redirection := _REDIRECTION.search(command):
            command = command[: redirection.start()]
        name = next(iter(command.split()), "")
        if name in _ENDLESS_WITHOUT_PROGRAMS:
            return None
        if name and name not in _KEPT:
            is_wanted = name not in ("echo", "printf", "#") and (may_matter(command) or "$" in name)
            command = f"_record {command}" if is_wanted else ":"
        parts.append(f"{start}{command} {operator} ")
    return "".join(parts)
