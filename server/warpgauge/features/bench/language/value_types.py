"""The C++ types that a benchmark can make values of."""

from __future__ import annotations

import re

from warpgauge.gpu.arguments import ValueType

_QUALIFIERS = re.compile(
    r"\b(?:const|volatile|__restrict__|__restrict|restrict|__grid_constant__|struct)\b|\w*::"
)
_VECTOR = re.compile(r"(u?(?:char|short|int|long|longlong)|float|double)([1-4])(?:_(?:16|32)a)?")
_NAMES = {
    "bool": "bool",
    "int8": "char, signed char, int8_t",
    "uint8": "unsigned char, uchar, uint8_t",
    "int16": "short, short int, int16_t",
    "uint16": "unsigned short, ushort, uint16_t",
    "int32": "int, int32_t",
    "uint32": "unsigned, unsigned int, uint, uint32_t",
    "int64": "long, long int, long long, long long int, longlong, int64_t, ptrdiff_t",
    "uint64": "unsigned long, unsigned long long, unsigned long long int, ulong, ulonglong, uint64_t, size_t",
    "float16": "half, __half",
    "bfloat16": "bfloat16, nv_bfloat16, __nv_bfloat16",
    "float32": "float",
    "float64": "double",
}
_SCALARS = {name: scalar for scalar, names in _NAMES.items() for name in names.split(", ")}
_PAIRS = {"half2": "float16", "__half2": "float16", "nv_bfloat162": "bfloat16", "__nv_bfloat162": "bfloat16"}


def bare(declared: str) -> str:
    """A type's name without qualifiers, namespaces and extra spaces."""
    return " ".join(_QUALIFIERS.sub(" ", declared).split()).replace(" *", "*")


def value_type(declared: str) -> ValueType | None:
    name = bare(declared)
    if vector := _VECTOR.fullmatch(name):
        return ValueType(_SCALARS[vector[1]], int(vector[2]))
    if name in _PAIRS:
        return ValueType(_PAIRS[name], 2)
    return ValueType(_SCALARS[name]) if name in _SCALARS else None
