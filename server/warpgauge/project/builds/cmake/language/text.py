"""CMake's rules for strings: lists, truth, versions, keywords and regular expressions."""

from __future__ import annotations

import os
import re
from collections.abc import Collection, Iterable
from functools import lru_cache

# These stand in a string for a part that is not known: any text, or the place of something installed.
ANYTHING, SOME_PATH = "\ue000", "\ue001"
_FALSE = {"", "0", "OFF", "NO", "FALSE", "N", "IGNORE", "NOTFOUND"}
_TRUE = {"1", "ON", "YES", "TRUE", "Y"}
_LIST_TOKEN = re.compile(r"\\;|[\[\];]|[^\[\];\\]+|\\")
_REGEX_TOKEN = re.compile(r"\\.|\[\^?\]?[^\]]*\]|.", re.DOTALL)
_REPEATED_CHOICE = re.compile(r"[*+|?][^(]*\)[*+]|\)\)[*+]")


class Unreadable(Exception):
    """The reader cannot tell what a command does."""


def is_open(text: str) -> bool:
    return ANYTHING in text or SOME_PATH in text


def is_off(text: str | None) -> bool:
    return text is None or text.upper() in _FALSE or text.endswith("-NOTFOUND")


def is_on(text: str | None) -> bool:
    return text is not None and text.upper() in _TRUE


def elements(text: str | None) -> list[str]:
    """A list's items, with the empty ones."""
    if not text:
        return []
    if "[" not in text and "]" not in text and "\\;" not in text:
        return text.split(";")
    found, depth = [""], 0
    for token in _LIST_TOKEN.findall(text):
        depth += (token == "[") - (token == "]")
        if token == ";" and not depth:
            found.append("")
        else:
            found[-1] += ";" if token == "\\;" else token
    return found


def items(text: str | None) -> list[str]:
    return [each for each in elements(text) if each]


def version(text: str) -> tuple[int, ...]:
    found = re.match(r"\d{1,18}(?:\.\d{1,18})*", text)
    parts = [int(part) for part in found[0].split(".")] if found else []
    return (*parts, *[0] * (6 - len(parts)))


def identifier(text: str) -> str:
    return re.sub(r"^(?=\d)|\W", "_", text, flags=re.ASCII)


def absolute(path: str, folder: str) -> str:
    return (
        path if path.startswith(("$<", ANYTHING, SOME_PATH)) else os.path.normpath(os.path.join(folder, path))
    )


def sections(words: Iterable[str], keywords: str | Collection[str]) -> dict[str, list[str]]:
    """The words after each keyword that is there. Those before the first are under ""."""
    known = keywords.split() if isinstance(keywords, str) else keywords
    found: dict[str, list[str]] = {"": []}
    current = found[""]
    for word in words:
        if word in known:
            current = found.setdefault(word, [])
        else:
            current.append(word)
    return found


def regex(pattern: str, subject: str) -> re.Pattern[str]:
    """Refuses a search that may not end in time, since one cannot be interrupted."""
    compiled, wildcards, may_explode = _translated(pattern)
    if (may_explode and len(subject) > 16) or len(subject) ** wildcards > 10**9:
        raise Unreadable
    return compiled


@lru_cache(maxsize=512)
def _translated(pattern: str) -> tuple[re.Pattern[str], int, bool]:
    parts = []
    for token in _REGEX_TOKEN.findall(pattern):
        if len(token) == 1:
            parts.append({"$": r"\Z", "{": r"\{", "}": r"\}"}.get(token, token))
        elif token[0] == "\\":
            parts.append(re.escape(token[1]))
        else:
            parts.append("[" + re.sub(r"[\\\[&~|]", r"\\\g<0>", token[1:]))
    # A repeat that no literal text comes before can start anywhere, and so multiplies the work.
    shape = [part for part in parts if part not in "()"]
    loose = sum(
        part in "*+"
        and (
            shape[index - 1] == "." or shape[index - 3 : index] == [shape[index - 1], part, shape[index - 1]]
        )
        for index, part in enumerate(shape)
    )
    outline = "".join(part if len(part) == 1 else "x" for part in parts)
    try:
        return re.compile("".join(parts), re.DOTALL), loose, bool(_REPEATED_CHOICE.search(outline))
    except (re.error, OverflowError) as error:
        raise Unreadable from error
