"""Reads build.ninja: variables, rules, `include` and `subninja`."""

from __future__ import annotations

import os
import re
import shlex
from collections import ChainMap
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

from warpgauge.builds.leftovers.files import BuildFiles

_CONTINUATION = re.compile(r"(\$\$)|\$\n *")
_COMMENT = re.compile(r"^ *#.*\n?", re.MULTILINE)
_DECLARATION = re.compile(r"^(\S.*)((?:\n +\S.*)*)", re.MULTILINE)
_BINDING = re.compile(r"^ *([\w.-]+) *= *(.*)", re.MULTILINE)
_REFERENCE = re.compile(r"\$(?:([$ :])|\{([\w.-]+)\}|([\w-]+))", re.ASCII)
_PATH_OR_SIGN = re.compile(r"(?:\$.|[^$ :|])+|\|[|@]?|:")
_MAY_BE_CUDA = re.compile(r"\.cu\b|cuda|nvcc|_generated_", re.IGNORECASE)


@dataclass(frozen=True)
class _Scope:
    variables: ChainMap[str, str] = field(default_factory=ChainMap)
    rules: ChainMap[str, dict[str, str]] = field(default_factory=ChainMap)


@dataclass(frozen=True)
class _Edge:
    outputs: list[str]
    inputs: list[str]  # without the implicit ones
    rule: dict[str, str]
    bindings: dict[str, str]
    scope: _Scope


class Manifest:
    def __init__(self, path: str, files: BuildFiles) -> None:
        self._folder, self._files = os.path.dirname(path), files
        self._edges: list[_Edge] = []
        self._read(path, _Scope())

    def command_lines(self) -> Iterator[str]:
        """Those that may compile CUDA, with the contents of a response file in place of its name."""
        for edge in self._edges:
            line = self._value(edge, "command")
            if response_file := self._value(edge, "rspfile"):
                named = rf"(?:@|(?:--options-file|-optf)[ =]){re.escape(response_file)}(?!\S)"
                line = self._value(edge, "rspfile_content").join(re.split(named, line))
            yield line

    def _read(self, path: str, scope: _Scope) -> None:
        text = _CONTINUATION.sub(r"\1", _COMMENT.sub("", self._files.text(path)))
        for head, body in _DECLARATION.findall(text):
            keyword, _, rest = head.partition(" ")
            if binding := _BINDING.match(head):
                scope.variables[binding[1]] = self._expanded(binding[2], scope.variables.get)
            elif keyword == "rule":
                scope.rules[rest.strip()] = dict(_BINDING.findall(body))
            elif keyword == "build":
                self._add_edge(rest, body, scope)
            elif keyword in ("include", "subninja"):
                inner = _Scope(scope.variables.new_child(), scope.rules.new_child())
                name = self._expanded(rest.strip(), scope.variables.get)
                self._read(os.path.join(self._folder, name), scope if keyword == "include" else inner)

    def _add_edge(self, head: str, body: str, scope: _Scope) -> None:
        words = _PATH_OR_SIGN.findall(head)
        if ":" not in words[:-1]:
            return
        colon = words.index(":")
        rule = scope.rules.get(words[colon + 1], {})
        if not rule or "generator" in rule or not _MAY_BE_CUDA.search(head + rule.get("command", "")):
            return
        bindings = {name: self._expanded(text, scope.variables.get) for name, text in _BINDING.findall(body)}
        visible = scope.variables.new_child(bindings)

        def paths(written: list[str]) -> list[str]:
            return [self._expanded(word, visible.get) for word in written if word[0] != "|"]

        outputs, inputs = (paths(_explicit(part)) for part in (words[:colon], words[colon + 2 :]))
        self._edges.append(_Edge(outputs, inputs, rule, bindings, scope))

    def _value(self, edge: _Edge, name: str) -> str:
        if name in ("in", "in_newline", "out"):
            return shlex.join(edge.outputs if name == "out" else edge.inputs)
        if name in edge.bindings:
            return edge.bindings[name]
        if name in edge.rule:
            return self._expanded(edge.rule[name], lambda inner: self._value(edge, inner))
        return edge.scope.variables.get(name, "")

    def _expanded(self, text: str, value_of: Callable[[str], str | None]) -> str:
        return _REFERENCE.sub(
            lambda ref: ref[1] or self._files.counted(value_of(ref[2] or ref[3]) or ""), text
        )


def generated_from(path: str, files: BuildFiles) -> list[str]:
    """The inputs of the step that makes the manifest itself. Quicker than reading all of it."""
    text = _CONTINUATION.sub(r"\1", files.text(path))
    step = re.search(r"(?m)^build (?:\S*/)?build\.ninja\b(?:\$.|[^$:\n])*: (?!phony)\S+(.*)", text)
    words = _PATH_OR_SIGN.findall(step[1]) if step else []
    return [
        os.path.join(os.path.dirname(path), re.sub(r"\$(.)", r"\1", each)) for each in words if each[0] != "|"
    ]


def _explicit(words: list[str]) -> list[str]:
    return words[: next((at for at, word in enumerate(words) if word[0] == "|"), len(words))]
