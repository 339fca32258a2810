"""Turns a command's arguments into words: escapes, variables and lists."""

from __future__ import annotations

import re
from functools import lru_cache

from warpgauge.project.builds.cmake.language.memory import Store
from warpgauge.project.builds.cmake.language.state import State
from warpgauge.project.builds.cmake.language.syntax import Command
from warpgauge.project.builds.cmake.language.text import ANYTHING, Unreadable, is_open, items

_TOKEN = re.compile(r"(\\.|\$(?:ENV|CACHE)?\{|\})", re.DOTALL)
_PLAIN_REFERENCE = re.compile(r"\$\{(\w+)\}")
_ESCAPES = {"n": "\n", "t": "\t", "r": "\r", ";": "\\;", "\n": ""}


def words_of(state: State, command: Command) -> list[str]:
    return [word for word, _ in quoted_words_of(state, command)]


def quoted_words_of(state: State, command: Command) -> list[tuple[str, bool]]:
    """Each word, and whether it was quoted."""
    words: list[tuple[str, bool]] = []
    for raw, kind, _ in command.arguments:
        text = expanded(state, raw) if kind != "bracket" and ("$" in raw or "\\" in raw) else raw
        if kind != "plain":
            words.append((text, kind != "paren"))
        elif ";" in text:
            words += [(item, False) for item in items(text)]
        elif text:
            words.append((text, False))
    state.memory.spend(len(words) // 64)
    return words


def substituted(state: State, raw: str) -> str:
    """A macro's arguments are put into the text before it is read."""
    for arguments in state.macro_arguments:

        def argument(found: re.Match[str], arguments: Store = arguments) -> str:
            text = state.memory.read(arguments, found[1])
            state.memory.afford(len(text or ""))
            return found[0] if text is None else text

        raw = _PLAIN_REFERENCE.sub(argument, raw)
    return raw


def expanded(state: State, raw: str) -> str:
    if state.macro_arguments:
        raw = substituted(state, raw)
    text = ""
    opened: list[tuple[str, str]] = []
    for index, token in enumerate(_tokens(raw)):
        if not index % 2 or (token == "}" and not opened):
            text += token
        elif token[0] == "\\":
            text += _ESCAPES.get(token[1], token[1])
        elif token == "}":
            kind, before = opened.pop()
            value = _value(state, kind, text) or ""
            text = before + value
            if len(text) > 4096:
                state.memory.afford(len(text))
        else:
            opened.append((token, text))
            text = ""
    if opened:
        raise Unreadable
    return text


@lru_cache(maxsize=4096)
def _tokens(raw: str) -> list[str]:
    return _TOKEN.split(raw)


def _value(state: State, kind: str, name: str) -> str | None:
    if is_open(name):
        return ANYTHING
    if kind != "${":
        return state.memory.read(state.environment if kind == "$ENV{" else state.cache, name)
    return str(state.command.line) if name == "CMAKE_CURRENT_LIST_LINE" else state.get(name)
