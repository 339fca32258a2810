"""Setting variables: `set`, options, arithmetic and keyword arguments."""

from __future__ import annotations

import ast
import operator
import re
from collections.abc import Callable

from warpgauge.project.builds.cmake.language.arguments import quoted_words_of
from warpgauge.project.builds.cmake.language.conditions import Condition
from warpgauge.project.builds.cmake.language.state import Handler, State
from warpgauge.project.builds.cmake.language.syntax import BadSyntax, parse
from warpgauge.project.builds.cmake.language.text import Unreadable, is_open, items

_OPERATORS: dict[type, Callable[[int, int], int]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: lambda left, right: abs(left) // abs(right) * (-1 if (left < 0) != (right < 0) else 1),
    ast.Mod: lambda left, right: abs(left) % abs(right) * (-1 if left < 0 else 1),
    ast.BitAnd: operator.and_,
    ast.BitOr: operator.or_,
    ast.BitXor: operator.xor,
    ast.LShift: lambda left, right: left << (right % 64),
    ast.RShift: operator.rshift,
}


def _set(state: State, words: list[str]) -> None:
    name, *values = words
    memory = state.memory
    forced = values[-1:] == ["FORCE"]
    if name.startswith("CACHE{"):
        raise Unreadable
    if name.startswith("ENV{"):
        memory.write(state.environment, name[4:-1], values[0] if values else None)
    elif values[-1:] == ["PARENT_SCOPE"]:
        if state.scopes[1:]:
            memory.write(state.scopes[-2], name, ";".join(values[:-1]) if values[1:] else None)
    elif len(values) >= 3 + forced and values[-3 - forced] == "CACHE":
        if forced or values[-2] == "INTERNAL" or memory.read(state.cache, name) is None:
            memory.write(state.cache, name, ";".join(values[: -3 - forced]))
            if not state.is_new("CMP0126"):
                state.set(name, None)
    else:
        state.set(name, ";".join(values) if values else None)


def _unset(state: State, words: list[str]) -> None:
    if words[1:] == ["CACHE"]:
        state.memory.write(state.cache, words[0], None)
    else:
        _set(state, words)


def _option(state: State, words: list[str]) -> None:
    name = words[0]
    if state.is_new("CMP0077") and state.memory.read(state.scopes[-1], name) is not None:
        return
    if state.memory.read(state.cache, name) is None:
        state.memory.write(state.cache, name, words[2] if words[2:] else "OFF")
        if not state.is_new("CMP0126") or not state.is_new("CMP0077"):
            state.set(name, None)


def _dependent_option(state: State, words: list[str]) -> None:
    name, _, default, needs, fallback = words
    try:
        tests = [parse("", f"test({need})")[0] for need in items(needs)]
    except BadSyntax as error:
        raise Unreadable from error
    answers = [Condition(state, ()).holds(quoted_words_of(state, test)) for test in tests]
    if False in answers:
        state.set(name, fallback)
    elif None in answers:
        state.guess(name, default, state.cause(f"the conditions of `{name}`"), fallback)
    else:
        _option(state, [name, "", default])


def _math(state: State, words: list[str]) -> None:
    if len(words[2]) > 500 or not re.fullmatch(r"[\s\da-fA-FxX()+*/%|&^~<>-]+", words[2]):
        raise Unreadable
    try:
        tree = ast.parse(re.sub(r"\b0+(?=\d)", "", " ".join(words[2].split())), mode="eval")
    except SyntaxError as error:
        raise Unreadable from error
    number = _computed(tree.body)
    state.set(words[1], hex(number % 2**64) if words[-1] == "HEXADECIMAL" else str(number))


def _computed(node: ast.expr) -> int:
    if isinstance(node, ast.Constant) and isinstance(node.value, int):
        return node.value
    if isinstance(node, ast.UnaryOp):
        number = _computed(node.operand)
        return (
            -number
            if isinstance(node.op, ast.USub)
            else ~number
            if isinstance(node.op, ast.Invert)
            else number
        )
    if isinstance(node, ast.BinOp):
        return (
            _OPERATORS[type(node.op)](_computed(node.left), _computed(node.right)) + 2**63
        ) % 2**64 - 2**63
    raise Unreadable


def _parse_arguments(state: State, words: list[str]) -> None:
    if words[0] == "PARSE_ARGV":
        count = int(state.get("ARGC") or "")
        if count > 64:
            raise Unreadable
        given = [
            (state.get(f"ARGV{index}") or "").replace(";", "\\;") for index in range(int(words[1]), count)
        ]
        words = words[2:]
    else:
        given = [item for word in words[4:] for item in items(word)]
    prefix, flags, single, multiple = words[0], items(words[1]), items(words[2]), items(words[3])
    found: dict[str, list[str]] = {}
    current = rest = "UNPARSED_ARGUMENTS"
    for word in given:
        if word in flags or word in single or word in multiple:
            found.setdefault(word, [])
            current = rest if word in flags else word
        elif current in single:
            found[current], current = [word.replace("\\;", ";")], rest
        else:
            found.setdefault(current, []).append(word)
    for name in flags:
        state.set(f"{prefix}_{name}", "TRUE" if name in found else "FALSE")
    for name in (*single, *multiple, rest):
        state.set(f"{prefix}_{name}", ";".join(found.get(name, ())) or None)
    missing = sorted(name for name, values in found.items() if not values and name not in flags)
    state.set(f"{prefix}_KEYWORDS_MISSING_VALUES", ";".join(missing) or None)


def _named(handler: Handler) -> Handler:
    def checked(state: State, words: list[str]) -> None:
        if is_open(words[0]):  # it may be any variable
            state.leave_open(state.directory.properties, state.cause("a variable whose name is not known"))
        else:
            handler(state, words)

    return checked


COMMANDS: dict[str, Handler] = {
    "set": _named(_set),
    "unset": _named(_unset),
    "option": _option,
    "cmake_dependent_option": _dependent_option,
    "math": _math,
    "cmake_parse_arguments": _parse_arguments,
}
