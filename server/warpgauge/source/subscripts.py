"""The indexed expressions on a line, and what their text says of the accesses that they make."""

from __future__ import annotations

import re
from dataclasses import dataclass

from warpgauge.model import AccessOperation
from warpgauge.source.text import Lines, Span, closing, code_only

_START = re.compile(r"\b([^\W\d]\w*)\s*(?=\[)")
_NEXT_INDEX = re.compile(r"\s*\[")
# The brackets are those of a cast, as in reinterpret_cast<float4*>(&tile[i])[0] = value.
_ASSIGNED = re.compile(r"(?:\.\w+|[\s)]|\[\w*\])*(?:(=)(?!=)|(?:[-+*/%&|^]|<<|>>)=|\+\+|--)")
_IN_AN_ATOMIC = re.compile(r"\batomic\w*\s*\(\s*&[\s(]*$")


@dataclass(frozen=True)
class Subscript:
    name: str
    span: Span  # in its line, from the name to the last bracket
    operations: tuple[AccessOperation, ...]


def subscripts(text: str, line: int) -> list[Subscript]:
    """From left to right, so one in another's index comes after that one."""
    code, found = Lines(code_only(text))[line], []
    for start in _START.finditer(code):
        end = start.end()
        while index := _NEXT_INDEX.match(code, end):
            end = (closing(code, index.end() - 1) or len(code) - 1) + 1
        found.append(Subscript(start[1], Span(start.start(), end), _operations(code, start.start(), end)))
    return found


def _operations(code: str, start: int, end: int) -> tuple[AccessOperation, ...]:
    if _IN_AN_ATOMIC.search(code, 0, start):
        return (AccessOperation.ATOMIC,)
    if not (assigned := _ASSIGNED.match(code, end)):
        return (AccessOperation.LOAD,)
    return (AccessOperation.STORE,) if assigned[1] else (AccessOperation.LOAD, AccessOperation.STORE)


def is_declared_shared(name: str, text: str) -> bool:
    return bool(re.search(rf"\b__shared__\b[^;]*\b{re.escape(name)}\s*\[", code_only(text)))
