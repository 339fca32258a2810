"""The limits on a kernel's stack, which the driver reserves at the launch."""

from __future__ import annotations

from collections.abc import Iterator

from warpgauge.checks.launches.device import Device
from warpgauge.checks.launches.refusal import Refusal
from warpgauge.model import Kernel, LaunchCause
from warpgauge.occupancy.architectures import (
    WARP_SIZE,
)

_MOST_LOCAL_BYTES = 512 * 1024
_MEASURED_MOST_BYTES = {90: 523_712}  # on an H100, where the driver keeps the rest
_GIB = 2**30


def stack_refusals(kernel: Kernel, device: Device) -> Iterator[Refusal]:
    frame, most = kernel.reserved_stack_bytes, _MEASURED_MOST_BYTES.get(device.arch.number, _MOST_LOCAL_BYTES)
    fix = "Move the large arrays to global memory."
    if frame > most:
        reason = (
            f"its stack frame is {frame:,} bytes, and a thread has 512 KiB of local memory; at most {most:,} "
            f"bytes work. {fix}"
        )
        yield Refusal(LaunchCause.STACK_FRAME, f"a frame of {frame:,} bytes; at most {most:,}", reason, most)
        return
    threads = device.arch.warps_per_sm * WARP_SIZE
    room = {
        gpu: gpu.memory_gib * _GIB // (gpu.sm_count * threads)
        for gpu in device.meant
        if gpu.memory_gib and gpu.sm_count
    }
    if gpu := next((each for each in room if frame > room[each]), None):
        total = frame * (gpu.sm_count or 0) * threads / _GIB
        reason = (
            f"its stack frame of {frame:,} bytes is reserved for all {gpu.sm_count} SMs × {threads} threads, "
            f"whatever the grid. That is {total:,.1f} GiB, and {gpu.name} "
            f"has {gpu.memory_gib}; at most {room[gpu]:,} bytes fit. {fix}"
        )
        other = next((each for each in room if frame <= room[each]), None)
        doubt = None if len(room) == len(set(device.meant)) else "a GPU with more memory would take it"
        yield Refusal(
            LaunchCause.STACK_RESERVATION,
            f"a frame of {frame:,} bytes for all threads overfills {gpu.name}",
            reason,
            room[gpu],
            depends_on_device=True,
            uncertainty=f"{other.name} has room for it" if other else doubt,
        )
