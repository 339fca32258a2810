"""A benchmark's values as bytes, and how two outputs differ."""

from __future__ import annotations

import zlib
from typing import Any

import numpy as np
from numpy.typing import NDArray

from warpgauge.gpu.arguments import Buffer, Scalar, ValueType

# Relative tolerances: summing in another order changes the rounding, which is not a wrong result.
_TOLERANCE = {"float64": 1e-9, "float32": 1e-4, "float16": 1e-2, "bfloat16": 3e-2}


def _stored(values: NDArray[Any], kind: ValueType) -> NDArray[Any]:
    if kind.scalar == "bfloat16":  # numpy lacks it; it is the upper half of a float
        return (values.astype(np.float32).view(np.uint32) >> 16).astype(np.uint16)
    return values.astype(kind.scalar, copy=False)


def _numbers(stored: NDArray[Any], kind: ValueType) -> NDArray[Any]:
    return (stored.astype(np.uint32) << 16).view(np.float32) if kind.scalar == "bfloat16" else stored


def scalar_bytes(scalar: Scalar) -> bytes:
    return _stored(np.array([scalar.value]), scalar.type).tobytes()


def filled(buffer: Buffer) -> NDArray[Any]:
    """The buffer's initial contents. Random values are the same on every run, and differ between buffers."""
    kind, count = buffer.type, buffer.count
    if buffer.fill == "constant":
        return np.full(count, _stored(np.array([buffer.low]), kind)[0])
    if buffer.fill == "iota":
        return _stored(np.arange(count), kind)
    generator = np.random.default_rng(zlib.crc32(buffer.name.encode()))
    if kind.is_float:
        return _stored(generator.uniform(buffer.low, buffer.high, count), kind)
    return generator.integers(int(buffer.low), int(buffer.high), count, dtype=np.dtype(kind.scalar))


def difference(
    buffer: Buffer, expected: NDArray[Any], found: NDArray[Any], expected_type: ValueType | None = None
) -> str | None:
    """Outputs of two types must agree as closely as the coarser allows."""
    kinds = expected_type or buffer.type, buffer.type
    if kinds[0] == kinds[1] and np.array_equal(expected.view(np.uint8), found.view(np.uint8)):
        return None
    expected, found = _numbers(expected, kinds[0]), _numbers(found, kinds[1])
    if tolerance := max(_TOLERANCE.get(each.scalar, 0) for each in kinds):
        # A value near zero has the rounding error of the terms that cancelled, so the absolute tolerance
        # scales with the median magnitude.
        sizes = np.abs(expected[np.isfinite(expected) & (expected != 0)])
        typical = float(np.median(sizes)) if sizes.size else 0.0
        with np.errstate(all="ignore"):
            same = np.isclose(found, expected, tolerance, tolerance * typical, equal_nan=True)
    else:
        same = expected == found
    if same.all():
        return None
    first = int(np.argmin(same))
    return (
        f"{buffer.name} differs in {same.size - np.count_nonzero(same):,} of {same.size:,} values "
        f"([{first}] is {found[first]!s}, not {expected[first]!s})"
    )
