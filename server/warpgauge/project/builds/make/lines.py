"""The syntax of a Makefile's lines."""

from __future__ import annotations

import re
from collections.abc import Iterator

from warpgauge.model import Location
from warpgauge.project.builds.make.expansion import closing
from warpgauge.project.builds.make.text import SPACE, Tag, Text, joined

_LINE = re.compile(r"(?:[^\\\n]+|\\.?)*+", re.DOTALL)
_OPERATOR = re.compile(r"[ \t]*(:{1,3}=|[+?!]?=)")
_MODIFIER = re.compile(r"(override|export|unexport|private)[ \t]+(?![ \t]*(?::{1,3}|[+?!])?=)")


def text_of_file(path: str, content: str) -> Text:
    lines = content.removeprefix("\ufeff").replace("\r\n", "\n").split("\n")
    return joined(Text(f"{line}\n", Tag(Location(path, number))) for number, line in enumerate(lines, 1))


def logical_lines(text: Text) -> Iterator[Text]:
    """Each keeps its backslashes and the line breaks after them."""
    at = 0
    while at < len(text) and (found := _LINE.match(text.chars, at)):
        yield text[at : found.end()]
        at = found.end() + 1


def unfolded(line: Text) -> Text:
    return line.substituted(r"(?<![ \t])[ \t]*+(?:\\\n[ \t]*)+", SPACE)


def find_outside(chars: str, wanted: str, at: int = 0) -> int:
    """The first of the wanted characters that is in no reference, or -1."""
    search = re.compile(rf"\$.|[{wanted}]", re.DOTALL).search
    while found := search(chars, at):
        if len(found[0]) == 1:
            return found.start()
        at = max(found.end(), closing(chars, found.start() + 1) + 1 if found[0][1] in "({" else 0)
    return -1


def without_comment(line: Text) -> Text:
    at = 0
    while "#" in line.chars and (at := find_outside(line.chars, "#", at)) >= 0:
        slashes = at - len(line.chars[:at].rstrip("\\"))
        kept = line[: at - (slashes + 1) // 2]
        if slashes % 2 == 0:
            return kept
        line, at = kept + line[at:], len(kept) + 1
    return line


def split_modifiers(line: Text) -> tuple[set[str], Text]:
    modifiers = set()
    while found := _MODIFIER.match(line.chars):
        modifiers.add(found[1])
        line = line[found.end() :]
    return modifiers, line


def split_assignment(line: Text) -> tuple[Text, str, Text] | None:
    """The name, the operator and the value."""
    at = -1
    while (at := find_outside(line.chars, " \t:=+?!", at + 1)) >= 0:
        if found := _OPERATOR.match(line.chars, at):
            return line[:at], found[1], line[found.end() :].lstrip()
        if line.chars[at] in " \t:":
            break
    return None
