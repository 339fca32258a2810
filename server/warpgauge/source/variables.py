"""The variables that a function declares, as far as its text tells."""

from __future__ import annotations

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass
from enum import Enum, auto
from functools import lru_cache

from warpgauge.source.scopes import FunctionScope
from warpgauge.source.text import Span, closing, split_at_commas

NAME = r"[^\W\d]\w*"
_ATTRIBUTE = r"(?:(?:__align__|alignas|__attribute__)\s*\((?:[^()]|\([^()]*\))*\)|\[\[[^\]]*\]\])"
_QUALIFIER = (
    r"(?:const|constexpr|volatile|static|extern|register|typename|struct|union|__(?:shared|restrict)__)\b"
)
_EXTRAS = rf"(?:(?:{_ATTRIBUTE}|{_QUALIFIER})\s*)*+"
_BUILT_IN = r"(?:(?:unsigned|signed|long|short|int|char|float|double|bool)\b\s*)++"
_CLASS = rf"(?:::)?{NAME}\b(?:\s*<[^;{{}}=]*?>)?(?:\s*::\s*{NAME}\b(?:\s*<[^;{{}}=]*?>)?)*"
_DECLARATOR = re.compile(
    rf"\s*(?P<marks>(?:[*&(]\s*{_EXTRAS})*)(?P<name>{NAME})\s*(?=[\[=;,({{)]|__|alignas|\Z)"
)
_DECLARATION = re.compile(
    r"(?:[;{}]|\bfor\s*\()\s*+(?!(?:return|else|do|goto|case|using|typedef|delete|throw|if|while|switch)\b)"
    rf"(?=(?P<head>{_EXTRAS}(?P<type>{_BUILT_IN}|decltype\s*\([^;]*?\)|{_CLASS})\s*{_EXTRAS})"
    rf"(?:(?:[*&]\s*{_EXTRAS})*{NAME}\s*(?:[\[=;,({{]|__|alignas)|\(\s*[*&]\s*{NAME}\s*\)\s*\[))"
)
_ELSEWHERE = re.compile(r"\b(?:__shared__|static|extern)\b")
_SCALAR = re.compile(rf"{_BUILT_IN}|(?:std::)?(?:u?int\d+|size|ptrdiff)_t")
_EXTENTS = re.compile(r"(?:\s*\[\s*[1-9]\d{0,8}\s*\])++(?!\s*\[)")
_BYTES = {"char": 1, "bool": 1, "short": 2, "int": 4, "": 4, "float": 4, "double": 8}


class Kind(Enum):
    ARRAY = auto()
    OBJECT = auto()  # of a type that may hold an array
    POINTER = auto()  # or a reference
    OTHER = auto()  # a number, or something that is not on the stack


@dataclass(frozen=True)
class Variable:
    name: str
    kind: Kind
    declaration: Span  # of the name
    initializer: Span  # all that follows the name
    visible: Span  # from the end of its statement to the end of its block
    literal_bytes: int | None  # the size of an array such as float[4][8]


@lru_cache(maxsize=64)
def variables(code: str, function: FunctionScope) -> tuple[Variable, ...]:
    """In the order of the text. `code` has no comments, literals or directives."""
    found = _DECLARATION.finditer(code, function.body.start, function.body.end)
    return tuple(each for match in found for each in _declared(code, match, function.body.end))


def _declared(code: str, match: re.Match[str], limit: int) -> Iterator[Variable]:
    end = _first_outside_brackets(code, match.end("head"), limit, ";")
    visible = Span(end + 1, _first_outside_brackets(code, end, limit, "}"))
    type_name = match["type"].strip()
    for item in split_at_commas(code, Span(match.end("head"), end)):
        if not (named := _DECLARATOR.match(code, item.start, item.end)):
            continue
        rest, is_array = Span(named.end(), item.end), code[named.end()] == "["
        if _ELSEWHERE.search(match["head"]):
            kind = Kind.OTHER
        elif is_array:
            kind = Kind.ARRAY
        elif named["marks"]:
            kind = Kind.POINTER
        else:
            kind = Kind.OTHER if _SCALAR.fullmatch(type_name) else Kind.OBJECT
        size = None if named["marks"] else _literal_bytes(type_name, rest.of(code))
        yield Variable(named["name"], kind, Span(*named.span("name")), rest, visible, size)


def _first_outside_brackets(code: str, offset: int, limit: int, wanted: str) -> int:
    delimiter = re.compile(rf"[({{{wanted}]")
    while token := delimiter.search(code, offset, limit):
        if token[0] == wanted:
            return token.start()
        offset = (closing(code, token.start()) or limit) + 1
    return limit


def _literal_bytes(type_name: str, after_name: str) -> int | None:
    element = _BYTES.get(re.sub(r"\b(?:un)?signed\b", "", type_name).strip())
    extents = _EXTENTS.match(after_name)
    return element * math.prod(map(int, re.findall(r"\d+", extents[0]))) if element and extents else None


def parameter_names(code: str, function: FunctionScope) -> list[str]:
    """An unnamed parameter may give its type's name."""
    opening = re.compile(rf"\b{re.escape(function.name)}\s*\(").search(
        code, function.declaration, function.body.start
    )
    if not opening:
        return []
    whole = Span(opening.end(), closing(code, opening.end() - 1) or opening.end())
    heads = (re.split(r"[\[=]", each.of(code))[0] for each in split_at_commas(code, whole, angles=True))
    return [(re.findall(NAME, head) or [""])[-1] for head in heads]
