"""`# warpgauge: assume(tile = 16, dtype = "float")` in a Python file."""

from __future__ import annotations

import ast
import re
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from warpgauge.model import Location, SettingProblem
from warpgauge.source.text import Span, closing, split_at_commas

_COMMENT = re.compile(r"(#|//)\s*warpgauge:\s*assume\b\s*")
_ITEM = re.compile(r"(.+?)\s*=\s*([^=]*|[\"'].*)")
_STRING = re.compile(r"""(["'])(?:\\.|(?!\1).)*\1""")
_SHAPE = re.compile(r"[1-9]\d*(?:\s*[x×]\s*\d+){1,2}")
_ADVICE = 'write a name, = and one value, as in assume(tile = 16, dtype = "float")'


@dataclass(frozen=True)
class Assumed:
    name: str  # or an expression, as Python would print it
    value: Any
    line: int
    text: str


def assumptions_in(path: str, text: str) -> tuple[list[Assumed], list[SettingProblem]]:
    found, problems = [], []
    for number, line in enumerate(text.split("\n") if "assume" in text else (), 1):
        if not (comment := _COMMENT.search(line)):
            continue
        rest = line[comment.end() :]
        plain = _STRING.sub(lambda each: "_" * len(each[0]), rest)
        end = closing(plain, 0) if rest[:1] == "(" else None
        for item in [each.of(rest) for each in split_at_commas(plain, Span(1, end))] if end else [rest]:
            if end and (assumed := _read(item, number)):
                found.append(assumed)
            elif comment[1] == "#":  # one inside the C++ may be meant for that code's own launches
                message = f"assume cannot read {item!r:.60}: {_ADVICE}"
                problems.append(SettingProblem(Location(path, number, comment.start() + 1), message))
    return found, problems


def _read(item: str, line: int) -> Assumed | None:
    with suppress(SyntaxError, ValueError, TypeError, RecursionError):
        if match := _ITEM.fullmatch(item):
            return Assumed(ast.unparse(ast.parse(match[1], mode="eval")), value_of(match[2]), line, item)
    return None


def value_of(written: str) -> Any:
    """A literal of Python's, a shape such as 16x16, or a type's name without quotes."""
    if _SHAPE.fullmatch(written):
        return tuple(map(int, re.findall(r"\d+", written)))
    if re.fullmatch(r"(?!True|False|None)[^\W\d][\w :<>]*", written):
        return written
    return ast.literal_eval(written)
