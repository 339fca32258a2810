"""The conditions of `if` and `while`. None stands for an answer that is not known."""

from __future__ import annotations

import operator
import os
import re
from collections.abc import Callable, Container, Iterator
from typing import Any

from warpgauge.project.builds.cmake.commands.strings import record_match
from warpgauge.project.builds.cmake.language.state import State
from warpgauge.project.builds.cmake.language.syntax import Command
from warpgauge.project.builds.cmake.language.text import (
    ANYTHING,
    Unreadable,
    elements,
    is_off,
    is_on,
    is_open,
    regex,
    version,
)

Term = tuple[str, bool]  # a word, and whether it was quoted
_ORDERS: dict[str, Callable[[Any, Any], bool]] = {
    "EQUAL": operator.eq,
    "LESS": operator.lt,
    "GREATER": operator.gt,
    "LESS_EQUAL": operator.le,
    "GREATER_EQUAL": operator.ge,
}
_BINARY = {"MATCHES", "IN_LIST", "PATH_EQUAL", "IS_NEWER_THAN"} | {
    kind + order for kind in ("", "STR", "VERSION_") for order in _ORDERS
}
_UNARY = set(
    """EXISTS COMMAND DEFINED TARGET POLICY TEST IS_DIRECTORY IS_ABSOLUTE IS_SYMLINK IS_READABLE IS_WRITABLE
    IS_EXECUTABLE""".split()
)
_NUMBER = re.compile(r"\s*[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?")
_ANSWERS: dict[bool | None, Term] = {True: ("1", True), False: ("0", True), None: (ANYTHING, True)}


def spelled_out_switches(command: Command) -> Iterator[tuple[str, str]]:
    """Those tested as `${NAME}`, whose name is gone by the time that the condition is worked out."""
    raws = [argument.raw for argument in command.arguments]
    for at, raw in enumerate(raws):
        if raw.startswith("${") and raw.endswith("}"):
            compares = raws[at + 1 : at + 2] in (["STREQUAL"], ["MATCHES"]) and raws[at + 2 :]
            yield raw[2:-1], raws[at + 2] if compares else "ON"


class Condition:
    def __init__(self, state: State, built_in: Container[str]) -> None:
        self._state, self._built_in = state, built_in
        # Each variable that was tested, with a value that may turn the test around.
        self.switches: list[tuple[str, str]] = []

    def holds(self, terms: list[Term]) -> bool | None:
        groups: list[list[Term]] = [[]]
        for term in terms:
            if term == ("(", False):
                groups.append([])
            elif term == (")", False) and groups[1:]:
                inner = groups.pop()
                groups[-1].append(_ANSWERS[self._flat(inner)])
            else:
                groups[-1].append(term)
        return self._flat(groups[0])

    def _flat(self, terms: list[Term]) -> bool | None:
        if len(terms) > 1:
            terms = self._prefixed(terms, _UNARY, lambda name, term: self._unary(name, term[0]))
            terms = self._infixed(terms, _BINARY, self._binary)
            terms = self._prefixed(terms, ("NOT",), self._not)
            terms = self._infixed(terms, ("AND", "OR"), self._logic)
        if len(terms) > 1:
            raise Unreadable
        return self._truth(terms[0]) if terms else False

    @staticmethod
    def _prefixed(
        terms: list[Term], names: Container[str], test: Callable[[str, Term], bool | None]
    ) -> list[Term]:
        done: list[Term] = []
        for term in terms:
            if done and not done[-1][1] and done[-1][0] in names:
                done[-1] = _ANSWERS[test(done[-1][0], term)]
            else:
                done.append(term)
        return done

    @staticmethod
    def _infixed(
        terms: list[Term], names: Container[str], test: Callable[[Term, str, Term], bool | None]
    ) -> list[Term]:
        done: list[Term] = []
        for term in terms:
            if done == [("MATCHES", False)] and "MATCHES" in names:  # its left side was empty
                done = [_ANSWERS[False]]
            elif done[1:] and not done[-1][1] and done[-1][0] in names:
                done[-2:] = [_ANSWERS[test(done[-2], done[-1][0], term)]]
            else:
                done.append(term)
        return done

    def _is_name(self, term: Term) -> bool:
        return not term[1] or not self._state.is_new("CMP0054")

    def _truth(self, term: Term) -> bool | None:
        word = term[0]
        if is_open(word):
            return None
        if is_on(word) or is_off(word):
            return is_on(word)
        if _NUMBER.fullmatch(word):
            return float(word) != 0
        if not self._is_name(term):
            return False
        text = self._state.get(word)
        self.switches.append((word, "ON" if is_off(text) else "OFF"))
        return None if text and not text.strip(ANYTHING) else not is_off(text)

    def _not(self, _: str, term: Term) -> bool | None:
        return None if (truth := self._truth(term)) is None else not truth

    def _logic(self, left: Term, name: str, right: Term) -> bool | None:
        sides, deciding = (self._truth(left), self._truth(right)), name == "OR"
        return deciding if deciding in sides else None if None in sides else not deciding

    def _text(self, term: Term) -> str:
        text = self._state.get(term[0]) if self._is_name(term) else None
        return term[0] if text is None else text

    def _unary(self, name: str, word: str) -> bool | None:
        state = self._state
        if is_open(word):
            return None
        if name == "DEFINED":
            if found := re.fullmatch(r"(ENV|CACHE)\{(.*)\}", word):
                return (
                    state.memory.read(state.environment if found[1] == "ENV" else state.cache, found[2])
                    is not None
                )
            self.switches.append((word, "ON"))
            return None if (text := state.get(word)) == ANYTHING else text is not None
        if name == "TARGET":
            if state.target(word):
                return True
            return None if state.subprojects or word.partition("::")[0].upper() in state.packages else False
        if name == "COMMAND":
            return (
                word.lower() in self._built_in
                or state.memory.read(state.globals, f"command {word.lower()}") is not None
            )
        if name == "POLICY":
            return True
        if name == "IS_ABSOLUTE":
            return word.startswith(("/", "~"))
        if name not in ("EXISTS", "IS_DIRECTORY", "IS_READABLE"):
            return None
        if not word:
            return False
        path = state.path(word)
        if state.memory.read(state.globals, f"file {path}") is not None:
            return name != "IS_DIRECTORY"
        if state.is_in_build_folder(path):
            return any(path == each.binary for each in state.directories)
        return (
            state.surroundings.is_folder(path) if name == "IS_DIRECTORY" else state.surroundings.exists(path)
        )

    def _binary(self, first: Term, name: str, second: Term) -> bool | None:
        left = self._text(first)
        if name == "MATCHES":
            if is_open(left + second[0]):
                return None
            self.switches.append((first[0], second[0].strip("^$")))
            found = regex(second[0], left).search(left)
            record_match(self._state, found)
            return bool(found)
        right = self._state.get(second[0]) or "" if name == "IN_LIST" else self._text(second)
        if is_open(left + right) or name == "IS_NEWER_THAN":
            return None
        if name == "IN_LIST":
            self.switches.append((second[0], left))
            return left in elements(right)
        if name == "PATH_EQUAL":
            return os.path.normpath(left) == os.path.normpath(right)
        if name.startswith("STR"):
            self.switches.append((first[0], right))
            return _ORDERS[name[3:]](left, right)
        if name.startswith("VERSION_"):
            return _ORDERS[name[8:]](version(left), version(right))
        one, other = _NUMBER.match(left), _NUMBER.match(right)
        return bool(one and other and _ORDERS[name](float(one[0]), float(other[0])))
