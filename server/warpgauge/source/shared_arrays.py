"""The declarations of arrays, as far as they tell which element lies at an offset."""

from __future__ import annotations

import re
from math import isqrt, prod

from warpgauge.source.definitions import definitions_of
from warpgauge.source.text import Lines, Span, closing, code_only

TYPE_BYTES = {
    **dict.fromkeys(("char", "unsigned char", "bool", "int8_t", "uint8_t"), 1),
    **dict.fromkeys(("short", "unsigned short", "half", "__half", "__nv_bfloat16", "uint16_t"), 2),
    **dict.fromkeys(("float", "int", "unsigned", "unsigned int", "int32_t", "uint32_t", "half2"), 4),
    **dict.fromkeys(("double", "long long", "unsigned long long", "int64_t", "uint64_t", "float2"), 8),
    **dict.fromkeys(("float4", "int4", "uint4", "double2"), 16),
}
_NO_TYPE = re.compile(
    r"\b(?:extern|static|volatile|const|__shared__)\b|\b(?:__align__|alignas)\s*\([^)]*\)"
    r"|\[\[.*?\]\]|\b__attribute__\s*\(\(.*?\)\)+"
)


def element_at(text: str, line: int, name: str, size: int | None, offset: int) -> str | None:
    """Such as `tile[1][0]`, for the array of `size` bytes that a line can see. A scalar is only its name."""
    code, end = code_only(text), Lines(text).span(line).end
    declarations = re.compile(rf"\b__shared__\b[^;{{}}]*?\b{re.escape(name)}\s*(?=[\[;,])").finditer(
        code, 0, end
    )
    if not (declared := next(reversed(list(declarations)), None)):
        return None
    start = max(code.rfind(each, 0, declared.start()) for each in ";{}") + 1
    kind = re.split(r"[\[,]", _NO_TYPE.sub("", code[start : declared.end()]))[0].split()[:-1]
    element = TYPE_BYTES.get(" ".join(kind))
    written = [each.of(code).strip() for each in brackets_at(code, declared.end())]
    if not written:
        return name if element and not offset else None
    lengths = _lengths(written, [_number(text, each, end) for each in written], size, element)
    element = element or (size // prod(lengths) if size and all(lengths) else None)
    if not element or not all(lengths[1:]) or (offset % element and element < 8):
        return None
    index, indices = offset // element, []
    for length in reversed(lengths[1:]):
        index, inner = divmod(index, length) if index >= 0 else (0, index)
        indices.append(inner)
    return name + "".join(f"[{each}]" for each in (index, *reversed(indices)))


def _lengths(written: list[str], known: list[int], size: int | None, element: int | None) -> list[int]:
    """0 where one is not known. One name that is not known follows from the size."""
    open_ones = [text for text, number in zip(written, known, strict=True) if not number]
    if not (size and element and len(set(open_ones)) == 1 and len(open_ones) <= 2):
        return known
    rest = size // element // prod(filter(None, known))
    return [each or (isqrt(rest) if open_ones[1:] else rest) for each in known]


def _number(text: str, expression: str, used_at: int) -> int:
    """Of a sum of literals and of names that stand for one; else 0."""
    total = 0
    for term in map(str.strip, expression.split("+")):
        values = (
            {each.of(text).strip() for each in definitions_of(text, term, used_at)}
            if term.isidentifier()
            else {term}
        )
        if len(values) != 1 or not re.fullmatch(r"[1-9]\d{0,8}", value := values.pop()):
            return 0
        total += int(value)
    return total


def brackets_at(code: str, at: int) -> list[Span]:
    """What stands within each pair of square brackets that follows an offset."""
    found = []
    while (opening := re.compile(r"\s*\[").match(code, at)) and (end := closing(code, opening.end() - 1)):
        found.append(Span(opening.end(), end))
        at = end + 1
    return found
