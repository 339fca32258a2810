"""What a benchmark measured."""

from __future__ import annotations

from dataclasses import dataclass

from warpgauge.model.kernels import Dim3, Kernel


@dataclass(frozen=True)
class Timing:
    """The real kernel, run at one block size."""

    block_dim: Dim3
    grid_dim: Dim3
    dynamic_shared_bytes: int
    median_us: float | None = None  # None: it did not run, and `failure` says why
    spread_us: float | None = None  # from the first quartile to the third
    runs: int = 0
    failure: str | None = None
    wrong: str | None = None  # how its output differs from the reference's, or overruns a buffer
    measured_blocks: int | None = None
    occupancy: float | None = None  # from `measured_blocks`

    @property
    def block(self) -> int:
        return self.block_dim[0] * self.block_dim[1] * self.block_dim[2]


@dataclass(frozen=True)
class Benchmark:
    kernel: Kernel
    gpu: str
    timings: tuple[Timing, ...]
    reference: Timing | None  # the size whose output the others are compared with
    notes: tuple[str, ...] = ()
    recommended_block: int | None = None

    @property
    def best(self) -> Timing | None:
        """The quickest timing whose output matches the reference's."""
        sound = [each for each in self.timings if each.median_us is not None and not each.wrong]
        return min(sound, key=lambda each: each.median_us or 0.0, default=None)

    @property
    def recommended(self) -> Timing | None:
        return next((each for each in self.timings if each.block == self.recommended_block), None)
