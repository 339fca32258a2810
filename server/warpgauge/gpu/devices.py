"""The GPU of this machine, asked through NVML, which makes no context and holds no memory."""

from __future__ import annotations

import os
from functools import cache

from warpgauge.model import Gpu
from warpgauge.occupancy.architectures import named_gpu


@cache
def local_gpu(setting: str) -> Gpu | None:
    """`setting` is the value of the setting `gpu`."""
    if setting == "off" or not any(map(os.path.exists, ("/dev/nvidiactl", "/dev/dxg"))):
        return None
    import pynvml

    try:
        pynvml.nvmlInit()
        device = pynvml.nvmlDeviceGetHandleByIndex(int(setting) if setting.isdigit() else 0)
        name = pynvml.nvmlDeviceGetName(device)
        major, minor = pynvml.nvmlDeviceGetCudaComputeCapability(device)
    except pynvml.NVMLError:
        return None
    known = named_gpu(name)
    return Gpu(name, f"sm_{major}{minor}", known.sm_count if known else None)
