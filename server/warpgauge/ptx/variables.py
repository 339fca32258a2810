"""A module's shared and constant variables, and the module without the kernels that use too much."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable
from dataclasses import dataclass

from warpgauge.ptx.module import Function, Module

_VARIABLE = re.compile(
    r"^[ \t]*(?:\.(?:visible|weak)\s+)?\.(?P<space>shared|const)\s+\.align\s+\d+\s+"
    r"\.[a-z]+(?P<bits>\d+)\s+(?P<name>[\w$]+)(?:\[(?P<count>\d+)\])?",
    re.MULTILINE,
)
# Debug information refers to a function's labels and variables.
_NAMED_IN_DEBUG = re.compile(r"\s*(?:[\w$]+:\s*$|\.(?:shared|local)\s[^;]*;\s*$)")
_LENGTH = re.compile(r"\[\d+\]")
_SYMBOL = re.compile(r"[A-Za-z_$][\w$]*")


@dataclass(frozen=True)
class Variable:
    name: str
    size: int


def variables(module: Module, space: str) -> list[Variable]:
    """Those that the module defines in `shared` or `const`, in its order."""
    return [
        Variable(match["name"], int(match["bits"]) // 8 * int(match["count"] or 1))
        for match in _VARIABLE.finditer(module.text)
        if match["space"] == space
    ]


def symbols_in(functions: Iterable[Function]) -> set[str]:
    return {symbol for each in functions for symbol in _SYMBOL.findall(each.body)}


def emptied(module: Module, functions: Collection[str], constants: Collection[str] = ()) -> Module:
    """With these functions doing nothing, and these constants in global memory. Lines keep their numbers.

    Both stay defined, since other code may hold their addresses. An emptied kernel has no source line.
    """
    parts, position = [], 0
    for function in (each for each in module.functions.values() if each.name in functions):
        kept = (line if _NAMED_IN_DEBUG.match(line) else "" for line in function.body[1:-1].split("\n"))
        lines = list(kept)
        # A label in an inner block may be repeated.
        first = {line.strip(): index for index, line in reversed(list(enumerate(lines)))}
        body = "\n".join(line if first[line.strip()] == index else "" for index, line in enumerate(lines))
        header = _LENGTH.sub("[1]", function.header) if function.is_entry else function.header
        body = _LENGTH.sub("[1]", body).removesuffix("\n")
        parts += [module.text[position : function.start], header, "{", body, " trap;\n}"]
        position = function.start + len(function.header) + len(function.body)
    text = "".join([*parts, module.text[position:]])
    return Module(
        _VARIABLE.sub(
            lambda m: m[0].replace(".const", ".global", 1) if m["name"] in constants else m[0], text
        )
    )
