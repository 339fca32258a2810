"""What a simulation is given, and what it takes."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from math import prod

from warpgauge.model import UNKNOWN_DIM3, Dim3, PartialDim3
from warpgauge.occupancy.architectures import WARP_SIZE
from warpgauge.ptx.simulation.values import Value, computed


@dataclass(frozen=True)
class Setup:
    """What is known of a launch."""

    block: PartialDim3 = UNKNOWN_DIM3
    grid: PartialDim3 = UNKNOWN_DIM3
    dynamic_shared_bytes: int | None = None
    arguments: tuple[int | None, ...] = ()
    pointers: tuple[bool | None, ...] = ()  # which parameters are declared as such, where the source tells


@dataclass(frozen=True)
class Scenario:
    """One block of one launch. Along an axis of unknown length, only the first thread runs."""

    block: PartialDim3
    grid: PartialDim3 = UNKNOWN_DIM3
    block_index: Dim3 = (0, 0, 0)
    dynamic_shared_bytes: int | None = None
    # A number by the parameter's index, an offset into it and a width in bytes. Without this, none is known.
    parameter: Callable[[int, int, int], int | None] | None = None
    most_work: int = 4_000_000  # a step costs 1 for each lane that differs, and a few of its own
    # Stands for an integer that all lanes of a warp load from one address, by that address and its width.
    loaded: Callable[[int, int], int | None] | None = None
    loop_samples: int = 0  # so many turns stand for the middle of a long loop; 0 runs them all

    @property
    def threads(self) -> int:
        return prod(each or 1 for each in self.block)

    def special_registers(self) -> dict[str, Value]:
        threads, stride = self.threads, 1
        registers: dict[str, Value] = {"WARP_SZ": WARP_SIZE, "%dynamic_smem_size": self.dynamic_shared_bytes}
        for axis, length, blocks, index in zip("xyz", self.block, self.grid, self.block_index, strict=True):
            registers[f"%tid.{axis}"] = computed(_indices, threads, stride, length or 1)
            registers |= {f"%ntid.{axis}": length, f"%nctaid.{axis}": blocks, f"%ctaid.{axis}": index}
            stride *= length or 1
        if None not in self.block or self.block[1:] == (1, 1):
            registers["%laneid"] = computed(_indices, threads, 1, WARP_SIZE)
            registers["%warpid"] = computed(_indices, threads, WARP_SIZE, threads)
        return registers


def _indices(threads: int, stride: int, length: int) -> list[int]:
    return [lane // stride % length for lane in range(threads)]


@dataclass
class Effort:
    """What simulations have taken so far."""

    work: int = 0
    met_a_limit: bool = False  # on work or on the depth of calls
