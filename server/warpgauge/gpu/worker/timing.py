"""In the worker: runs the user's real kernel, times it, and compares what it wrote."""

from __future__ import annotations

import statistics
import time
from dataclasses import dataclass, replace
from typing import Any

from warpgauge.gpu.arguments import Buffer, Placed
from warpgauge.gpu.worker.driver import driver, in_plain_words
from warpgauge.model import Dim3, Timing, WarpgaugeError

# Padding after each buffer. It detects and absorbs the writes of a kernel that has no bounds check, when the
# grid is rounded up.
_GUARD_BYTES, _GUARD = 1 << 18, 0xA5
_MOST_RUNS, _SECONDS_FOR_RUNS, _SECONDS_TO_WARM_UP = 31, 0.5, 0.05
_CACHE_SIZES_TO_FLUSH = 4


@dataclass(frozen=True)
class Program:
    cubin: bytes
    name: str
    arguments: tuple[Placed, ...]
    parameter_bytes: int
    cluster: Dim3
    grid_counts_clusters: bool


class _DeviceBuffer:
    """A GPU buffer with a copy of its initial contents, so that every run starts from the same input."""

    def __init__(self, buffer: Buffer) -> None:
        from warpgauge.gpu.worker.buffers import filled

        self.buffer, self._cuda = buffer, driver().cuda
        self._bytes = buffer.count * buffer.type.scalar_bytes
        self.memory = self._cuda.mem_alloc(self._bytes + _GUARD_BYTES)
        self._first = self._cuda.mem_alloc(self._bytes + _GUARD_BYTES)
        contents = filled(buffer)
        self._dtype = contents.dtype
        self._cuda.memcpy_htod(self._first, contents)
        self._cuda.memset_d8(int(self._first) + self._bytes, _GUARD, _GUARD_BYTES)

    def reset(self) -> None:
        self._cuda.memcpy_dtod_async(self.memory, self._first, self._bytes + _GUARD_BYTES)

    def read(self) -> Any:
        return self._cuda.from_device(self.memory, self.buffer.count, self._dtype)

    def was_overrun(self) -> bool:
        guard = self._cuda.from_device(int(self.memory) + self._bytes, _GUARD_BYTES, "uint8")
        return bool((guard != _GUARD).any())


class _Loaded:
    def __init__(self, program: Program) -> None:
        from warpgauge.gpu.worker.buffers import scalar_bytes

        self.program, self._gpu = program, driver()
        self._function = self._gpu.cuda.module_from_buffer(program.cubin).get_function(program.name)
        self._gpu.allow(self._function, program.cluster, opt_in=True)
        self._flush_bytes = _CACHE_SIZES_TO_FLUSH * self._gpu.device.l2_cache_size
        self._flush = self._gpu.cuda.mem_alloc(self._flush_bytes)
        self._require_room()
        self._buffers: list[_DeviceBuffer] = []
        self._parameters = bytearray(program.parameter_bytes)
        for offset, value in program.arguments:
            if isinstance(value, Buffer):
                self._buffers.append(_DeviceBuffer(value))
                data = int(self._buffers[-1].memory).to_bytes(8, "little")
            else:
                data = scalar_bytes(value)
            self._parameters[offset : offset + len(data)] = data
        self._expected: tuple[Timing, list[Any]] | None = None

    def _require_room(self) -> None:
        buffers = [value for _, value in self.program.arguments if isinstance(value, Buffer)]
        needed = 2 * sum(each.count * each.type.scalar_bytes + _GUARD_BYTES for each in buffers)
        if needed > (free := self._gpu.cuda.mem_get_info()[0]):
            raise WarpgaugeError(
                f"the buffers and a copy of each need {needed >> 20:,} MiB, and the GPU has "
                f"{free >> 20:,} MiB free; make them shorter"
            )

    def _enqueue(self, shape: Timing) -> tuple[Any, Any]:
        cuda = self._gpu.cuda
        start, stop = cuda.Event(), cuda.Event()
        for buffer in self._buffers:
            buffer.reset()
        # This flushes the L2 cache, and keeps the GPU busy while the launch is queued behind it.
        cuda.memset_d32_async(self._flush, 0, self._flush_bytes // 4)
        start.record()
        parameters, shared = bytes(self._parameters), shape.dynamic_shared_bytes
        unit = self.program.cluster if self.program.grid_counts_clusters else (1, 1, 1)
        x, y, z = (blocks // each for blocks, each in zip(shape.grid_dim, unit, strict=True))
        if refusal := self._gpu.launch(self._function, (x, y, z), shape.block_dim, parameters, shared):
            raise _Refused(refusal)
        return start, stop.record()

    def microseconds(self, shape: Timing, runs: int) -> list[float]:
        events = [self._enqueue(shape) for _ in range(runs)]
        self._gpu.context.synchronize()
        return [1000 * stop.time_since(start) for start, stop in events]

    def expect(self, reference: Timing) -> list[str]:
        """Keep the reference's output. Returns the buffers that vary between runs and cannot be compared."""
        from warpgauge.gpu.worker.buffers import difference

        if not self._expected or self._expected[0] != reference:
            self.microseconds(reference, 1)
            outputs = [each.read() for each in self._buffers]
            self.microseconds(reference, 1)
            pairs = zip(self._buffers, outputs, strict=True)
            self._expected = reference, [None if difference(b.buffer, o, b.read()) else o for b, o in pairs]
        pairs = zip(self._buffers, self._expected[1], strict=True)
        return [each.buffer.name for each, output in pairs if output is None]

    def wrong(self) -> str | None:
        from warpgauge.gpu.worker.buffers import difference

        found = [f"wrote past the end of {each.buffer.name}" for each in self._buffers if each.was_overrun()]
        for each, output in zip(self._buffers, self._expected[1] if self._expected else (), strict=False):
            if output is not None and (differs := difference(each.buffer, output, each.read())):
                found.append(differs)
        return "; ".join(found) or None


class _Refused(Exception):
    pass


_loaded: list[_Loaded] = []  # at most one program, kept loaded from one block size to the next


def time_shape(program: Program, shape: Timing, reference: Timing | None) -> tuple[Timing, list[str]]:
    """`shape` with its timings, and the buffers that could not be compared with the reference's."""
    if not _loaded or _loaded[0].program != program:
        _loaded.clear()
        _loaded.append(_Loaded(program))
    loaded = _loaded[0]
    try:
        unsteady = loaded.expect(reference) if reference else []
        started = time.perf_counter()
        times = loaded.microseconds(shape, 1)
        seconds = time.perf_counter() - started
        wrong = loaded.wrong()
        if runs := min(_MOST_RUNS, int(_SECONDS_FOR_RUNS / seconds)):
            # Warm up again: the GPU's clocks drop while the host compares outputs.
            loaded.microseconds(shape, min(int(_SECONDS_TO_WARM_UP / seconds), 10 * _MOST_RUNS))
            times = loaded.microseconds(shape, runs)
    except _Refused as refusal:
        return replace(shape, failure=f"refused: {refusal}"), []
    except driver().cuda.MemoryError as error:
        return replace(shape, failure=in_plain_words(error)), []
    quartiles = statistics.quantiles(times, method="inclusive") if len(times) > 1 else None
    spread = quartiles[2] - quartiles[0] if quartiles else None
    timed = replace(shape, median_us=statistics.median(times), spread_us=spread, runs=len(times), wrong=wrong)
    return timed, unsteady


def release() -> None:
    _loaded.clear()
