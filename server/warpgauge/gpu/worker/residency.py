"""In the worker: what the driver says of real kernels, and how many blocks of their probes fit on an SM."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from warpgauge.gpu.probe import HOLD_WORD, PEAK_WORD, STATE
from warpgauge.gpu.worker.driver import Driver, driver, in_plain_words
from warpgauge.model import Dim3

_QUICK_HOLD_NS, _CAREFUL_HOLD_NS = 200_000, 2_000_000
_CAREFUL_TRIES = 3
_MORE_BLOCKS_THAN_ANY_SM_HOLDS = 33


@dataclass(frozen=True)
class Trial:
    block: int
    dynamic_shared_bytes: int
    opt_in: bool
    predicted_blocks: int


@dataclass(frozen=True)
class KernelToObserve:
    name: str
    probe: str | None  # None: only its attributes are wanted
    parameter_bytes: int
    cluster: Dim3
    bound: int | None
    trials: tuple[Trial, ...]


@dataclass(frozen=True)
class Observed:
    registers: int
    local_bytes: int
    static_shared_bytes: int
    max_block: int
    blocks: tuple[int, ...]  # resident blocks per SM for each trial; 0 where the launch was refused


def observe(real: bytes, probes: bytes, subjects: Sequence[KernelToObserve]) -> list[Observed | str]:
    """For each kernel, the observation or why there is none. Only probes are launched, never `real`."""
    gpu = driver()
    real_module = gpu.cuda.module_from_buffer(real)
    probe_module = gpu.cuda.module_from_buffer(probes) if probes else None
    seen: list[Observed | str] = []
    for subject in subjects:
        try:
            seen.append(_observe(gpu, real_module.get_function(subject.name), probe_module, subject))
        except gpu.cuda.MemoryError as error:
            seen.append(f"the GPU could not hold it ({in_plain_words(error)})")
    return seen


def _observe(gpu: Driver, real: Any, probes: Any, subject: KernelToObserve) -> Observed:
    max_block, blocks = real.max_threads_per_block, []
    if subject.probe:
        probe, state = probes.get_function(subject.probe), probes.get_global(STATE)[0]
        for trial in subject.trials:
            # The probe has no launch bounds, so check the block against those of the real kernel.
            beyond_bound = max_block == subject.bound and trial.block > max_block
            blocks.append(0 if beyond_bound else _resident_blocks(gpu, probe, state, subject, trial))
    return Observed(real.num_regs, real.local_size_bytes, real.shared_size_bytes, max_block, tuple(blocks))


def _resident_blocks(gpu: Driver, probe: Any, state: int, subject: KernelToObserve, trial: Trial) -> int:
    def peak(blocks_per_sm: int, hold_ns: int) -> int:
        x, y, z = subject.cluster
        grid = -(-gpu.sm_count * blocks_per_sm // math.prod(subject.cluster)) * x, y, z
        gpu.cuda.memset_d32(state + 4 * HOLD_WORD, hold_ns, 1)
        gpu.cuda.memset_d32(state + 4 * PEAK_WORD, 0, 1)
        zeros = bytes(subject.parameter_bytes)
        if gpu.launch(probe, grid, (trial.block, 1, 1), zeros, trial.dynamic_shared_bytes):
            return 0
        word = bytearray(4)
        gpu.cuda.memcpy_dtoh(word, state + 4 * PEAK_WORD)
        return int.from_bytes(word, "little")

    gpu.allow(probe, subject.cluster, trial.opt_in)
    # Launch one block more per SM than predicted, to catch a prediction that is too low as well.
    found = peak(trial.predicted_blocks + 1, _QUICK_HOLD_NS)
    # A display or another process can take the GPU in the middle of a count.
    for _ in range(_CAREFUL_TRIES):
        if found != trial.predicted_blocks:
            found = peak(_MORE_BLOCKS_THAN_ANY_SM_HOLDS, _CAREFUL_HOLD_NS)
    return found
