"""Generator expressions, as they are for one target's CUDA sources, and what a target inherits."""

from __future__ import annotations

import re
from collections.abc import Callable
from dataclasses import dataclass, field

from warpgauge.project.builds.cmake.language.memory import Store, TooMuch, Value
from warpgauge.project.builds.cmake.language.state import Directory, State
from warpgauge.project.builds.cmake.language.text import (
    ANYTHING,
    SOME_PATH,
    identifier,
    is_off,
    is_open,
    items,
    regex,
    version,
)

_INHERITED = ("INCLUDE_DIRECTORIES", "COMPILE_DEFINITIONS", "COMPILE_OPTIONS", "COMPILE_FEATURES", "SOURCES")
_ONE_TEXT = {"1", "BUILD_INTERFACE", "BUILD_LOCAL_INTERFACE", "COMPILE_ONLY", "TARGET_NAME"}
_NOTHING = {"0", "INSTALL_INTERFACE", "LINK_ONLY", "TARGET_OBJECTS", "HOST_LINK", "DEVICE_LINK"}
_PLAIN: dict[str, Callable[..., str | bool]] = {
    "BOOL": lambda *text: not is_off(",".join(text)),
    "NOT": lambda text: text == "0",
    "STREQUAL": lambda left, right: left == right,
    "EQUAL": lambda left, right: int(left) == int(right),
    "IN_LIST": lambda item, text: item in text.split(";"),
    "VERSION_LESS": lambda left, right: version(left) < version(right),
    "VERSION_GREATER": lambda left, right: version(left) > version(right),
    "VERSION_EQUAL": lambda left, right: version(left) == version(right),
    "VERSION_LESS_EQUAL": lambda left, right: version(left) <= version(right),
    "VERSION_GREATER_EQUAL": lambda left, right: version(left) >= version(right),
    "LOWER_CASE": str.lower,
    "UPPER_CASE": str.upper,
    "MAKE_C_IDENTIFIER": identifier,
    "REMOVE_DUPLICATES": lambda text: ";".join(dict.fromkeys(items(text))),
    "FILTER": lambda text, mode, pattern: ";".join(
        item for item in items(text) if bool(regex(pattern, item).search(item)) == (mode == "INCLUDE")
    ),
    "COMMA": lambda: ",",
    "SEMICOLON": lambda: ";",
    "ANGLE-R": lambda: ">",
    "QUOTE": lambda: '"',
}


@dataclass
class _Expression:
    parts: list[list[str | _Expression]] = field(
        default_factory=lambda: [[]]
    )  # its name, then its parameters


def _parsed(text: str) -> list[str | _Expression]:
    opened = [_Expression()]
    for token in re.split(r"(\$<|[>:,])", text):
        current = opened[-1]
        if token == "$<":
            opened.append(_Expression())
            current.parts[-1].append(opened[-1])
        elif opened[1:] and token == ">":
            opened.pop()
        elif opened[1:] and token == ("," if current.parts[1:] else ":"):
            current.parts.append([])
        elif token:
            current.parts[-1].append(token)
    return [ANYTHING] if opened[1:] else opened[0].parts[0]


class Usage:
    """One target, as the generator sees it."""

    def __init__(self, state: State, target: Store) -> None:
        self.state, self.memory, self.target = state, state.memory, target
        self.directory: Directory = state.directories[int(self.memory.read(target, "directory index") or 0)]
        self.configuration = self.variable("CMAKE_BUILD_TYPE")
        self.strangers: list[str] = []  # what it links that is no target of ours
        self._linked: list[Store] | None = None
        self._depth = 0

    def variable(self, name: str) -> str:
        text = self.memory.read(self.directory.variables, name)
        return self.memory.read(self.state.cache, name) or "" if text is None else text

    def own(self, key: str) -> str:
        return self.memory.read(self.target, key) or ""

    def listed(self, store: Store, key: str) -> list[tuple[str, Value | None]]:
        """Each item of a property, with the value that it is from."""
        text = self.evaluated(self.memory.read(store, key) or "")
        return [(item, store.values.get(key)) for item in items(text)]

    def linked(self) -> list[Store]:
        """Every target whose interface applies, in CMake's order."""
        if self._linked is None:
            self._linked = []
            waiting = self.listed(self.target, "LINK_LIBRARIES")[::-1]
            while waiting:
                name = waiting.pop()[0]
                self.memory.spend()
                if not (found := self.state.target(name)):
                    self.strangers.append(name)
                elif found not in self._linked and found is not self.target:
                    self._linked.append(found)
                    waiting += self.listed(found, "INTERFACE_LINK_LIBRARIES")[::-1]
        return self._linked

    def gathered(self, key: str) -> list[tuple[str, Value | None]]:
        inherited = [pair for each in self.linked() for pair in self.listed(each, f"INTERFACE_{key}")]
        return [*self.listed(self.target, key), *inherited]

    def evaluated(self, text: str) -> str:
        if "$<" not in text:
            return text
        if self._depth > 20:
            raise TooMuch
        self._depth += 1
        try:
            return self._joined(_parsed(text))
        finally:
            self._depth -= 1

    def _joined(self, parts: list[str | _Expression]) -> str:
        text = "".join(part if isinstance(part, str) else self._expression(part) for part in parts)
        self.memory.afford(len(text) + 100 * len(parts))
        return text

    def _expression(self, expression: _Expression) -> str:
        name = self._joined(expression.parts[0])
        if name in _NOTHING:
            return ""
        values = [self._joined(part) for part in expression.parts[1:]]
        if name in _ONE_TEXT:
            return ",".join(values)
        if is_open(name):  # a condition that is not known
            return ANYTHING if any(values) else ""
        try:
            result = self._computed(name, values)
        except (LookupError, TypeError, ValueError):
            return ANYTHING
        return str(int(result)) if isinstance(result, bool) else result

    def _computed(self, name: str, values: list[str]) -> str | bool:
        if name in ("AND", "OR") and (deciding := str(int(name == "OR"))) in values:
            return deciding
        if name == "IF" and not is_open(values[0]):
            return values[1] if values[0] == "1" else values[2]
        if name == "JOIN":
            self.memory.afford(values[0].count(";") * len(values[1]))
            return ",".join(values[1:]).join(items(values[0]))
        if any(map(is_open, values)):
            return ANYTHING
        if name in ("AND", "OR"):
            return name == "AND"
        if name in _PLAIN:
            return _PLAIN[name](*values)
        if name in ("CONFIG", "CONFIGURATION"):
            if is_open(self.configuration):
                return ANYTHING
            return self.configuration.upper() in map(str.upper, values) if values else self.configuration
        if name == "COMPILE_LANG_AND_ID":
            return values[0] == "CUDA" and "NVIDIA" in values[1:]
        if name in ("COMPILE_LANGUAGE", "PLATFORM_ID") or name.endswith(
            ("_COMPILER_ID", "_COMPILER_VERSION")
        ):
            fact = (
                "CUDA"
                if name == "COMPILE_LANGUAGE"
                else self.variable(f"CMAKE_{name}".replace("PLATFORM_ID", "SYSTEM_NAME"))
            )
            return fact in values if values else fact
        if name in ("TARGET_EXISTS", "TARGET_NAME_IF_EXISTS"):
            exists = bool(self.state.target(values[0]))
            return exists if name == "TARGET_EXISTS" else values[0] if exists or "::" in values[0] else ""
        if name in ("GENEX_EVAL", "TARGET_GENEX_EVAL"):
            return self.evaluated(",".join(values[name != "GENEX_EVAL" :]))
        if name in ("LINK_LIBRARY", "LINK_GROUP"):
            return ";".join(values[1:])
        if name == "TARGET_PROPERTY":
            return self._property(values)
        return SOME_PATH if re.fullmatch(r"TARGET_\w*FILE\w*|INSTALL_PREFIX", name) else ANYTHING

    def _property(self, values: list[str]) -> str:
        key, store = values[-1], self.state.target(values[0]) if values[1:] else self.target
        if store is None:
            return SOME_PATH if key.endswith("INCLUDE_DIRECTORIES") else ANYTHING
        if key.removeprefix("INTERFACE_") not in _INHERITED:
            return self.memory.read(store, key) or ""
        other = Usage(self.state, store)
        other._depth = self._depth
        if key in _INHERITED:
            return ";".join(item for item, _ in other.gathered(key))
        names = [
            name for name, _ in other.listed(store, "INTERFACE_LINK_LIBRARIES") if self.state.target(name)
        ]
        further = (other.evaluated(f"$<TARGET_PROPERTY:{name},{key}>") for name in names)
        return ";".join([*(item for item, _ in other.listed(store, key)), *further])
