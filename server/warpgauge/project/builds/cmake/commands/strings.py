"""The `string` and `separate_arguments` commands."""

from __future__ import annotations

import hashlib
import re
import shlex
from collections.abc import Callable

from warpgauge.project.builds.cmake.language.state import State
from warpgauge.project.builds.cmake.language.text import (
    ANYTHING,
    Unreadable,
    identifier,
    is_open,
    items,
    regex,
)


def record_match(state: State, found: re.Match[str] | None) -> None:
    groups = [found[0], *found.groups("")][:10] if found else []
    for index in range(10):
        name = f"CMAKE_MATCH_{index}"
        if index < len(groups) and groups[index]:
            state.set(name, groups[index])
        elif name in state.scopes[-1].values:
            state.set(name, "")
    state.set("CMAKE_MATCH_COUNT", str(max((at for at, text in enumerate(groups) if text), default=0)))


def replaced(state: State, pattern: str, replacement: str, text: str) -> str:
    compiled, result = regex(pattern, text), ""
    last = None
    # As in CMake before 4.1, `^` matches again after each replacement.
    while found := compiled.search(text):
        if not found[0]:
            if last and not text:
                break
            raise Unreadable
        state.memory.spend()
        last = found
        parts = re.split(r"\\(.)", replacement)
        parts[1::2] = [
            found[int(key)] or "" if key.isdigit() else {"n": "\n", "\\": "\\"}[key] for key in parts[1::2]
        ]
        result, text = result + text[: found.start()] + "".join(parts), text[found.end() :]
        state.memory.afford(len(result))
    record_match(state, last)
    return result + text


def without_expressions(text: str) -> str:
    kept, depth = "", 0
    for token in re.split(r"(\$<|>)", text):
        if token == "$<" or (token == ">" and depth):
            depth += 1 if token == "$<" else -1
        elif not depth:
            kept += token
    return ";".join(items(kept))


def configured(state: State, text: str, options: list[str]) -> str:
    def value(found: re.Match[str]) -> str:
        text = state.get(found[1] or found[2]) or ""
        state.memory.afford(len(text))
        return text

    return re.sub(r"@(\w+)@()" if "@ONLY" in options else r"@(\w+)@|\$\{(\w+)\}", value, text)


def string_command(state: State, words: list[str]) -> None:
    action, first, *rest = words
    if action in ("APPEND", "PREPEND"):
        state.append(first, "".join(rest), "", action == "PREPEND")
    elif action == "CONCAT":
        state.set(first, "".join(rest))
    elif action == "JOIN":
        state.memory.afford(len(first) * len(rest))
        state.set(rest[0], first.join(rest[1:]))
    elif action == "REPLACE":
        text = "".join(rest[2:])
        state.memory.afford(text.count(first) * len(rest[0]))
        state.set(rest[1], ANYTHING if is_open(first) else text.replace(first, rest[0]) if first else text)
    elif action == "REGEX":
        _regex(state, first, rest)
    elif action == "FIND":
        state.set(rest[1], str(first.rfind(rest[0]) if "REVERSE" in rest[2:] else first.find(rest[0])))
    elif action == "SUBSTRING":
        state.set(rest[2], first[int(rest[0]) :][: None if rest[1] == "-1" else int(rest[1])])
    elif action == "REPEAT":
        state.memory.afford(len(first) * int(rest[0]))
        state.set(rest[1], first * int(rest[0]))
    elif action == "COMPARE":
        left, right = rest[:2]
        order = "LESS" if left < right else "GREATER" if left > right else "EQUAL"
        state.set(rest[2], str(int(left != right if first == "NOTEQUAL" else order in first.split("_"))))
    elif action == "ASCII":
        state.set(words[-1], "".join(chr(int(code)) for code in words[1:-1]))
    elif action == "CONFIGURE":
        state.set(rest[0], configured(state, first, rest))
    elif action in ("MD5", "SHA1", "SHA256", "SHA512"):
        state.set(first, hashlib.new(action.lower(), rest[0].encode()).hexdigest())
    elif action in ("TIMESTAMP", "UUID", "RANDOM"):
        state.guess(words[-1] if action == "RANDOM" else first, "0", state.cause(f"`string({action})`"))
    else:
        results: dict[str, Callable[[], str]] = {
            "TOUPPER": first.upper,
            "TOLOWER": first.lower,
            "STRIP": first.strip,
            "LENGTH": lambda: str(len(first.encode())),
            "HEX": lambda: first.encode().hex(),
            "MAKE_C_IDENTIFIER": lambda: identifier(first),
            "GENEX_STRIP": lambda: without_expressions(first),
        }
        state.set(rest[0], results[action]())


def _regex(state: State, action: str, words: list[str]) -> None:
    if action == "REPLACE":
        state.set(words[2], replaced(state, words[0], words[1], "".join(words[3:])))
        return
    text = "".join(words[2:])
    compiled = regex(words[0], text)
    if action == "MATCH":
        found = [each for each in [compiled.search(text)] if each]
    elif action == "MATCHALL":
        found = list(compiled.finditer(text))
    else:
        raise Unreadable
    record_match(state, found[-1] if found else None)
    state.set(words[1], ";".join(each[0] for each in found))


def separate_arguments(state: State, words: list[str]) -> None:
    if not words[1:]:
        if (text := state.get(words[0])) is not None:
            state.set(words[0], text.replace(" ", ";"))
    elif "PROGRAM" in words:
        raise Unreadable
    else:
        state.set(words[0], ";".join(word.replace(";", "\\;") for word in shlex.split(" ".join(words[2:]))))
