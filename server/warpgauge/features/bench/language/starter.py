"""A first benchmark comment for a kernel, guessed from its signature for the user to correct."""

from __future__ import annotations

import re
from collections.abc import Sequence

from warpgauge.features.bench.language.arguments import Declared
from warpgauge.features.bench.language.value_types import bare, value_type
from warpgauge.source.notations import place_for_comment
from warpgauge.source.signatures import Signature
from warpgauge.source.text import code_only

_SIZE = re.compile(
    r"[nmkwhd]|n[xyz]|ld\w|(?:n_|num)\w*|\w*(?:size|count|len|length|width|height|rows|cols|elements|dim)",
    re.I,
)
_ONE_SIZE, _EACH_OF_TWO_SIZES = "1 << 22", "1024"
_WIDTH = 100


def starting_comment(text: str, signature: Signature, declared: Sequence[Declared]) -> tuple[int, str]:
    """The line before which to insert the comment, and the comment's text."""
    body = signature.body.of(code_only(text))
    line, indent = place_for_comment(text, signature)
    sizes = [each.name for each in declared if _is_size(each)]
    is_2d = bool(re.search(r"\b(?:threadIdx|blockIdx)\s*\.\s*y\b", body))
    if len(sizes) > 1 or is_2d:
        size, axes = _EACH_OF_TWO_SIZES, [*sizes, _EACH_OF_TWO_SIZES, _EACH_OF_TWO_SIZES][:2]
    else:
        size, axes = _ONE_SIZE, sizes or [_ONE_SIZE]
    length = " * ".join(axes)
    arguments = [f"{each.name} = {size if each.name in sizes else _value(each, length)}" for each in declared]
    clauses = f"threads({', '.join(axes) if is_2d else length})"
    if re.search(r"\bextern\s+__shared__", body):
        clauses += " shared(8 * block)"
    one_line = f"{indent}// warpgauge: bench({', '.join(arguments)}) {clauses}\n"
    if len(one_line) <= _WIDTH:
        return line, one_line
    listed = ",\n".join(f"{indent}//     {argument}" for argument in arguments)
    return line, f"{indent}// warpgauge: bench(\n{listed}\n{indent}// ) {clauses}\n"


def _is_size(declared: Declared) -> bool:
    kind = value_type(declared.type)
    is_index = kind is not None and not kind.is_float and kind.lanes == 1 and kind.scalar_bytes >= 4
    return is_index and bool(_SIZE.fullmatch(declared.name))


def _value(declared: Declared, length: str) -> str:
    name = bare(declared.type)
    kind = value_type(name.removesuffix("*"))
    if name.endswith("**") or "(*)" in name:
        return "null"
    if name.endswith("*"):
        # Integers may be used as indices, and only 0 is surely in range.
        fill = "random" if not kind or kind.is_float else "zeros"
        return f"{name[:-1].removeprefix('__nv_').removeprefix('__') if kind else 'float'}[{length}] {fill}"
    if not kind or kind.lanes > 1:
        return "{}"
    return "true" if kind.scalar == "bool" else "1.0" if kind.is_float else "1"
