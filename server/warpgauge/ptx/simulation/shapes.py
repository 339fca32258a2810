"""Which blocks of a launch are simulated, and their shape where nothing gives it."""

from __future__ import annotations

from math import prod

from warpgauge.model import Dim3, PartialDim3

_USUAL_THREADS = 256
_GUESSED_BLOCKS = 32  # along an axis of the grid
# By the number of axes that the kernel tells apart. The likeliest comes first.
_USUAL_SHAPES: dict[int, tuple[Dim3, ...]] = {
    1: ((256, 1, 1), (128, 1, 1), (64, 1, 1), (32, 1, 1)),
    2: ((32, 8, 1), (16, 16, 1), (8, 8, 1)),
    3: ((32, 4, 2), (8, 8, 4), (4, 4, 4)),
}


def block_shapes(known: PartialDim3, code: str, max_threads: int | None) -> list[Dim3]:
    """The shapes that a block may have, by the axes of threadIdx that the code reads and its launch bound."""
    axes = max(
        (n for n, axis in enumerate("xyz", 1) if f"%tid.{axis}" in code and known[n - 1] != 1), default=1
    )
    shapes = []
    for usual in _USUAL_SHAPES[axes]:
        shape = [given or guess for given, guess in zip(known, usual, strict=True)]
        open_axes = [axis for axis in range(axes) if known[axis] is None]
        if open_axes and (max_threads or prod(shape) > _USUAL_THREADS):
            others = prod(shape) // shape[open_axes[-1]]
            shape[open_axes[-1]] = max((max_threads or _USUAL_THREADS) // others, 1)
        if not open_axes or prod(shape) <= (max_threads or 1024):
            shapes.append((shape[0], shape[1], shape[2]))
    x, y, z = (each or 1 for each in known)
    return list(dict.fromkeys(shapes)) or [(x, y, z)]


def whole_grid(known: PartialDim3, code: str) -> Dim3:
    x, y, z = (
        length or (_GUESSED_BLOCKS if f"%ctaid.{axis}" in code else 1)
        for length, axis in zip(known, "xyz", strict=True)
    )
    return x, y, z


def blocks_to_run(known: PartialDim3, code: str) -> dict[Dim3, float]:
    """The first block, two inner ones and the last, each with the share of the grid that it stands for."""
    grid = whole_grid(known, code)
    used = [f"%ctaid.{axis}" in code for axis in "xyz"]
    count = prod(length for length, is_used in zip(grid, used, strict=True) if is_used)

    def at(part: float, step: int) -> Dim3:
        # Along an axis of unknown length only the first blocks are sure to have work.
        x, y, z = (
            min(int(length * part) // 4 * 4 + step if given else step, length - 1) if is_used else 0
            for length, given, is_used in zip(grid, known, used, strict=True)
        )
        return x, y, z

    shares: dict[Dim3, float] = {}
    inner = max(count - 2, 0) / 2
    for index, blocks in ((at(0, 0), 1), (at(0.3, 1), inner), (at(0.7, 2), inner), (at(2, 1), 1)):
        shares[index] = shares.get(index, 0) + blocks / max(count, 2)
    return {index: share for index, share in shares.items() if share}
