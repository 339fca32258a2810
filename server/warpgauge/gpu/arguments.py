"""The values that a benchmark passes to a kernel."""

from __future__ import annotations

import re
from dataclasses import dataclass

Number = int | float


@dataclass(frozen=True)
class ValueType:
    scalar: str  # as numpy names it
    lanes: int = 1

    @property
    def is_float(self) -> bool:
        return "float" in self.scalar

    @property
    def scalar_bytes(self) -> int:
        return int(re.sub(r"\D", "", self.scalar) or 8) // 8

    @property
    def integers(self) -> range:
        bits = 1 if self.scalar == "bool" else 8 * self.scalar_bytes
        return range(-(2 ** (bits - 1)), 2 ** (bits - 1)) if self.scalar.startswith("int") else range(2**bits)


@dataclass(frozen=True)
class Scalar:
    type: ValueType
    value: Number


@dataclass(frozen=True)
class Buffer:
    name: str
    type: ValueType
    count: int  # the number of scalars, not of vectors
    fill: str  # constant (`low`), random (from `low` to below `high`) or iota
    low: Number = 0
    high: Number = 0


Placed = tuple[int, Scalar | Buffer]  # with its offset among the kernel's parameters
