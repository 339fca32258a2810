"""Lengthens the rows of a shared array, where that cannot change what the code computes."""

from __future__ import annotations

import re

from warpgauge.model import Edit
from warpgauge.source.scopes import functions
from warpgauge.source.text import Lines, Span, closing, code_only, without_comments

_NARROW_TYPES = {
    1: r"char|bool|u?int8_t|__nv_fp8_\w+",
    2: r"short|(?:__)?half|(?:__)?nv_bfloat16|u?int16_t",
    4: r"float|int|unsigned|u?int32_t|(?:__)?half2|(?:__)?nv_bfloat162",
}
_TAKES_ADDRESS = re.compile(r"(?<![&\w\])])\s*&[\s(]*\Z|\)\s*&[\s(]*\Z")
# The address of one element that is used on the spot, as in atomicAdd(&a[i][j], 1) or *(float4*)&a[i][j].
_USES_ON_THE_SPOT = re.compile(
    r"(?:\batomic\w+\s*\(|\*\s*\([\w\s:]+\*\s*\)|\*\s*\w+_cast\s*<[^<>]+>\s*\()\s*&\s*\Z"
)
_LOOK_BACK = 80


def padding(text: str, name: str, line: int, size: int) -> tuple[Edit, int] | None:
    """Adds `size` bytes to each row of the array that a line uses. Also gives that in elements."""
    code, use = code_only(text), Lines(text).span(line)
    declarations = re.compile(rf"\b__shared__\b([^;{{}}]*?)\b{re.escape(name)}\s*(?=\[)").finditer(
        code, 0, use.end
    )
    bodies = [each.body for each in functions(code)]
    for declared in reversed(list(declarations)):
        scope = next((each for each in bodies if each.holds(declared.start())), Span(0, len(code)))
        if not scope.holds(use.start) and not scope.holds(use.end):
            continue
        lengths = _subscripts(code, declared.end())
        if len(lengths) < 2 or not _is_only_indexed(
            text, name, Span(lengths[-1].end, scope.end), len(lengths)
        ):
            return None
        kind = code[max(code.rfind(each, 0, declared.start()) for each in ";{}") + 1 : declared.end(1)]
        element = next(
            (n for n, types in _NARROW_TYPES.items() if re.search(rf"\b(?:{types})\b", kind)), size
        )
        count, last = max(size // element, 1), lengths[-1]
        written = last.of(text).rstrip()
        is_sum = re.fullmatch(r"[\w\s*/+-]+", last.of(code))
        return Edit(last.start, last.end, f"{written if is_sum else f'({written})'} + {count}"), count
    return None


def _subscripts(code: str, at: int) -> list[Span]:
    found = []
    while (opening := re.compile(r"\s*\[").match(code, at)) and (end := closing(code, opening.end() - 1)):
        found.append(Span(opening.end(), end))
        at = end + 1
    return found


def _is_only_indexed(text: str, name: str, within: Span, dimensions: int) -> bool:
    """A pointer into the array, or a walk along it from row 0, would rest on the length of its rows."""
    code = without_comments(text)  # a macro may use it too
    for use in re.compile(rf"(?<![\w.]){re.escape(name)}\b").finditer(code, within.start, within.end):
        indices, before = _subscripts(code, use.end()), code[max(use.start() - _LOOK_BACK, 0) : use.start()]
        if len(indices) < dimensions or indices[dimensions - 2].of(code).strip() == "0":
            return False
        if _TAKES_ADDRESS.search(before) and not _USES_ON_THE_SPOT.search(before):
            return False
    return True
