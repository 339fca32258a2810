"""How far an unknown flag, or a difference between two commands, can reach into device code."""

from __future__ import annotations

import re
from collections.abc import Iterator
from itertools import chain

from warpgauge.project.builds.commands import BuildCommand, Unknown, Word
from warpgauge.project.builds.setup_py.language.values import Opaque, Place

_INERT_WITH_VALUE = ("--threads", "-t", "-L", "-l", "-Xlinker", "--linker-options")
_FOLDER_FLAGS = ("-I", "-isystem", "--include-path")
_PASSING_FLAGS = ("-Xcompiler", "--compiler-options", "-Xptxas", "--ptxas-options")
_INERT_START = re.compile(r"--threads=|-t=|-L|-Wl,|-Xlinker=")
_INERT = re.compile(
    r"(?:--threads|-t|-L|-l|-Xlinker|--linker-options)=.*|-t\d+|-L.*|-w|-lineinfo|--generate-line-info"
    r"|--resource-usage|(?:-Xptxas|--ptxas-options)=(?:-v|--verbose)"
    r"|(?:-Xcompiler|--compiler-options)=(?:-W(?!p,)[\w=+-]+|-w|-g|-fdiagnostics[\w=-]+)"
)
_MACRO = re.compile(r"-[DU]=?(\w+)(?:=[^,]*)?")


def unknown_flag(flag: Opaque, words: list[Word]) -> list[Unknown]:
    """For a flag that is left out after `words`. If it is the value of the last of them, that goes too."""
    location, what = flag.place.location, f"takes flags from {flag.place.quoted}"
    start = flag.prefix
    if words and words[-1].text in (
        *_INERT_WITH_VALUE,
        *_FOLDER_FLAGS,
        *_PASSING_FLAGS,
        "-gencode",
        "-arch",
        "-ccbin",
        "-D",
    ):
        before = words.pop().text
        if type(flag) is not Opaque:
            return [Unknown(location, what)]
        if before in _INERT_WITH_VALUE:
            return []
        start = "-I" if before in _FOLDER_FLAGS else before + start
    if _INERT_START.match(start):
        return []
    if macro := re.match(r"-D(\w+)=", start):
        return [Unknown(location, what, macros=frozenset({macro[1]}))]
    return [Unknown(location, what, is_include_path=start.startswith(("-I", "-isystem", "--include-path=")))]


def difference(likely: BuildCommand, other: BuildCommand, fork: Place) -> Iterator[Unknown]:
    if likely.words == other.words and likely.directory == other.directory:
        return
    location, what = fork.location, f"chooses flags by {fork.quoted}"
    ours, theirs = _by_reach(likely), _by_reach(other)
    changed = {key for key in chain(ours, theirs) if ours.get(key) != theirs.get(key)}
    if "" in changed or likely.directory != other.directory:
        yield Unknown(location, what)
        return
    if "-I" in changed:
        # Folders in place of others may hold other headers of the same names.
        shorter, longer = sorted((ours.get("-I", []), theirs.get("-I", [])), key=len)
        yield Unknown(location, what, is_include_path=[each for each in longer if each in shorter] == shorter)
    if macros := frozenset(changed - {"-I"}):
        yield Unknown(location, what, macros=macros)


def _by_reach(command: BuildCommand) -> dict[str, list[str]]:
    """The flags under the macro that they set, under -I, or under the empty name."""
    found: dict[str, list[str]] = {}
    texts = (word.text for word in command.words)
    for text in texts:
        if text in (*_INERT_WITH_VALUE, *_FOLDER_FLAGS, *_PASSING_FLAGS, "-D", "-U"):
            text = f"{text}={next(texts, '')}"
        if not _INERT.fullmatch(text):
            macro = _MACRO.fullmatch(text)
            found.setdefault(
                macro[1] if macro else "-I" if text.startswith(_FOLDER_FLAGS) else "", []
            ).append(text)
    return found
