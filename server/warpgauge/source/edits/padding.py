"""Lengthens the rows of a shared array, where that cannot change what the code computes."""

from __future__ import annotations

import re
from typing import NamedTuple

from warpgauge.model import Edit
from warpgauge.source.scopes import functions
from warpgauge.source.shared_arrays import brackets_at
from warpgauge.source.signatures import signatures
from warpgauge.source.text import Lines, Span, code_only, without_comments

_TYPES_BY_SIZE = {
    16: r"(?:float|u?int)4|double2",
    8: r"double|(?:float|u?int)2|u?int64_t",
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


class Padding(NamedTuple):
    edit: Edit
    elements: int
    alignment: int  # the added bytes are a multiple of this
    is_shared_by_kernels: bool  # it is declared outside any kernel


def subscripted_names(text: str, line: int) -> list[str]:
    code = Lines(text).span(line).of(code_only(text))
    return re.findall(r"(?<![\w.])([^\W\d]\w*)\s*\[", code)


def padding(text: str, name: str, line: int, size: int, times: int = 1) -> Padding | None:
    """Adds `size` bytes or one element, whichever is more, `times` over to each row of a line's array."""
    code, use = code_only(text), Lines(text).span(line)
    declarations = re.compile(rf"\b__shared__\b([^;{{}}]*?)\b{re.escape(name)}\s*(?=\[)").finditer(
        code, 0, use.end
    )
    bodies = [each.body for each in functions(code)]
    for declared in reversed(list(declarations)):
        scope = next((each for each in bodies if each.holds(declared.start())), Span(0, len(code)))
        if not scope.holds(use.start) and not scope.holds(use.end):
            continue
        lengths = brackets_at(code, declared.end())
        if len(lengths) < 2 or not _is_only_indexed(
            text, name, Span(lengths[-1].end, scope.end), len(lengths)
        ):
            return None
        kind = code[max(code.rfind(each, 0, declared.start()) for each in ";{}") + 1 : declared.end(1)]
        element = next((n for n, types in _TYPES_BY_SIZE.items() if re.search(rf"\b(?:{types})\b", kind)), 0)
        count = max(size // (element or size), 1) * times
        is_own = any(each.body.holds(declared.start()) for each in signatures(text))
        return Padding(_longer(lengths[-1], count, text, code), count, count * (element or 1), not is_own)
    return None


def _longer(length: Span, count: int, text: str, code: str) -> Edit:
    written = length.of(text).rstrip()
    if not re.fullmatch(r"[\w\s*/+-]+", length.of(code)):
        written = f"({written})"
    elif earlier := re.fullmatch(r"([\w\s*/+-]*\w)\s*\+\s*([1-9]\d*)", written):
        written, count = earlier[1], count + int(earlier[2])
    return Edit(length.start, length.end, f"{written} + {count}")


def _is_only_indexed(text: str, name: str, within: Span, dimensions: int) -> bool:
    """A pointer into the array, or a walk along it from row 0, would rest on the length of its rows."""
    code = without_comments(text)  # a macro may use it too
    for use in re.compile(rf"(?<![\w.]){re.escape(name)}\b").finditer(code, within.start, within.end):
        indices, before = brackets_at(code, use.end()), code[max(use.start() - _LOOK_BACK, 0) : use.start()]
        if len(indices) < dimensions or indices[dimensions - 2].of(code).strip() == "0":
            return False
        if _TAKES_ADDRESS.search(before) and not _USES_ON_THE_SPOT.search(before):
            return False
    return True
