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


_Outputs = dict[str, tuple[Buffer, Any]]  # by the buffer's name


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

        self._gpu = driver()
        self.use(program)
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

    def use(self, program: Program) -> None:
        """Another kernel that takes the same arguments."""
        function = self._gpu.cuda.module_from_buffer(program.cubin).get_function(program.name)
        self._gpu.allow(function, program.cluster, opt_in=True)
        self.program, self._function = program, function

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

    def steady_outputs(self, shape: Timing) -> _Outputs:
        """Without the buffers that vary between runs, which cannot be compared."""
        from warpgauge.gpu.worker.buffers import difference

        self.microseconds(shape, 1)
        outputs = [each.read() for each in self._buffers]
        self.microseconds(shape, 1)
        pairs = zip(self._buffers, outputs, strict=True)
        return {b.buffer.name: (b.buffer, o) for b, o in pairs if not difference(b.buffer, o, b.read())}

    def compared(self, expected: _Outputs) -> tuple[str | None, list[str]]:
        """What is wrong with the last run's output, and the buffers that could not be compared."""
        from warpgauge.gpu.worker.buffers import difference

        found = [f"wrote past the end of {each.buffer.name}" for each in self._buffers if each.was_overrun()]
        left_out = []
        for each in self._buffers:
            known = expected.get(each.buffer.name)
            if not known or known[0].count != each.buffer.count:
                left_out.append(each.buffer.name)
            elif differs := difference(each.buffer, known[1], each.read(), known[0].type):
                found.append(differs)
        return "; ".join(found) or None, left_out


class _Refused(Exception):
    pass


_loaded: list[_Loaded] = []  # at most one: its buffers serve the next block size or variant too
_expected: dict[tuple[Program, Timing], _Outputs] = {}  # at most one


def _load(program: Program) -> _Loaded:
    known = _loaded[0].program if _loaded else None
    if not known or (known.arguments, known.parameter_bytes) != (program.arguments, program.parameter_bytes):
        _loaded.clear()
        _loaded.append(_Loaded(program))
    elif known != program:
        _loaded[0].use(program)
    return _loaded[0]


def _outputs(program: Program, shape: Timing) -> _Outputs:
    if (program, shape) not in _expected:
        _expected.clear()
        _expected[program, shape] = _load(program).steady_outputs(shape)
    return _expected[program, shape]


def time_shape(
    program: Program, shape: Timing, reference: Timing | None, reference_program: Program | None = None
) -> tuple[Timing, list[str]]:
    """`shape` with its timings, and the buffers that could not be compared with the reference's."""
    _load(program)
    try:
        expected = _outputs(reference_program or program, reference) if reference else {}
        loaded = _load(program)
        started = time.perf_counter()
        times = loaded.microseconds(shape, 1)
        seconds = time.perf_counter() - started
        wrong, left_out = loaded.compared(expected)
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
    return timed, left_out if reference else []


def release() -> None:
    _expected.clear()
    _loaded.clear()
