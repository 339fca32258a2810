"""The result of one PTX instruction on whole numbers. None stands for a value that is not known."""

from __future__ import annotations

import operator
import re
from collections.abc import Callable, Sequence

_TYPE = re.compile(r"[usb](?:8|16|32|64)|pred")
_COMPARISONS = {
    **{name: getattr(operator, name) for name in ("eq", "ne", "lt", "le", "gt", "ge")},
    **{"lo": operator.lt, "ls": operator.le, "hi": operator.gt, "hs": operator.ge},
}
_ARITHMETIC: dict[str, Callable[..., int | None]] = {
    **dict.fromkeys(("mov", "cvt", "cvta"), lambda a: a),
    **{name: getattr(operator, name) for name in ("add", "sub", "mul", "xor", "neg")},
    "and": operator.and_,
    "or": operator.or_,
    "not": operator.invert,
    "min": min,
    "max": max,
    "mad": lambda a, b, c: a * b + c,
    "shl": lambda a, b: a << min(b % 2**32, 64),
    "shr": lambda a, b: a >> min(b % 2**32, 64),
    "div": lambda a, b: a // b if a >= 0 and b > 0 else None,
    "rem": lambda a, b: a % b if a >= 0 and b > 0 else None,
    "bfe": lambda a, start, count: a >> start % 256 & (1 << count % 256) - 1,
    "bfi": lambda a, b, start, count: b ^ (a << start % 256 ^ b) & ((1 << count % 256) - 1) << start % 256,
}
_PLAIN_MODIFIERS = {"lo", "wide", "to", "local", "global", "shared", "const"}


def as_type(value: int, kind: str) -> int:
    size = 2 if kind == "pred" else 1 << int(kind[1:])
    return (value + size // 2) % size - size // 2 if kind[0] == "s" else value % size


def is_whole(kind: str) -> bool:
    return bool(_TYPE.fullmatch(kind))


def result_of(opcode: Sequence[str], inputs: Sequence[int | None]) -> int | None:
    """`opcode` is split at its dots."""
    name, kind = opcode[0], opcode[-1]
    if not is_whole(kind):
        return None
    if name == "selp":
        return inputs[0] if inputs[0] == inputs[1] else None if inputs[2] is None else inputs[not inputs[2]]
    if name == "shfl":  # the thread that is followed is lane 0 of its warp
        return inputs[0] if "idx" in opcode and inputs[1] == 0 else None
    if (name == "and" and 0 in inputs) or (name == "or" and kind == "pred" and 1 in inputs):
        return int(name == "or")
    if None in inputs:
        return None
    values = [as_type(each or 0, kind) for each in inputs]
    if name == "setp":
        return int(_COMPARISONS[opcode[1]](*values)) if len(opcode) == 3 else None
    modifiers = set(opcode[1:-1])
    if name == "cvt" and len(opcode) == 3 and is_whole(opcode[1]):
        return as_type(values[0], opcode[1])
    if name not in _ARITHMETIC or modifiers - _PLAIN_MODIFIERS or (name == "bfe" and kind[0] == "s"):
        return None
    if name == "mad" and "wide" in modifiers:
        values[2] = inputs[2] or 0
    result = _ARITHMETIC[name](*values)
    return result if result is None or "wide" in modifiers else as_type(result, kind)
