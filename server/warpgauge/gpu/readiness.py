"""Whether kernels can be launched here, and whether this is a good moment."""

from __future__ import annotations

import importlib.util
import time
from contextlib import suppress

from warpgauge.base.jobs import Job
from warpgauge.gpu.devices import Device, NoGpu, chosen_device

_BUSY_PERCENT = 10
# Drawing a desktop is load too, and a container may hide the process that computes.
_BUSY_PERCENT_WITHOUT_A_PROCESS = 50
# NVML averages over up to a second, so our own last launches may still show.
_SAMPLES, _SAMPLE_S = 12, 0.1


def usable_device(setting: str, toolkit: tuple[int, int] | None = None) -> Device:
    """Raises NoGpu, with the fix."""
    device = chosen_device(setting)
    if not importlib.util.find_spec("pycuda"):
        raise NoGpu("pycuda is not installed; install warpgauge with its extra 'gpu' (see docs/gpu.md)")
    if toolkit and (driver := driver_release()):
        require_driver(driver, toolkit)
    return device


def require_driver(driver: tuple[int, int], toolkit: tuple[int, int]) -> None:
    """A cubin loads on any driver of its toolkit's major version, or a later one."""
    if driver[0] < toolkit[0]:
        raise NoGpu(
            f"the driver supports CUDA {driver[0]}.{driver[1]} and cannot load the code of nvcc "
            f"{toolkit[0]}.{toolkit[1]}; update the driver, or point the setting nvcc at a "
            f"CUDA {driver[0]} toolkit"
        )


def driver_release() -> tuple[int, int] | None:
    import pynvml

    with suppress(pynvml.NVMLError):
        number = pynvml.nvmlSystemGetCudaDriverVersion_v2()
        return number // 1000, number % 1000 // 10
    return None


def is_exclusive(device: Device) -> bool:
    """In this mode, a context of ours would keep the user's own program from starting."""
    import pynvml

    with suppress(pynvml.NVMLError):
        mode = pynvml.nvmlDeviceGetComputeMode(pynvml.nvmlDeviceGetHandleByUUID(device.uuid))
        return bool(mode == pynvml.NVML_COMPUTEMODE_EXCLUSIVE_PROCESS)
    return False


def is_busy(device: Device, own_processes: int, job: Job) -> bool:
    """Whether another process is computing. One that only holds memory, as a notebook does, is not."""
    import pynvml

    with suppress(pynvml.NVMLError):
        handle, others = pynvml.nvmlDeviceGetHandleByUUID(device.uuid), False
        with suppress(pynvml.NVMLError):
            # Counted, since NVML's process ids are not those of a container.
            others = len(pynvml.nvmlDeviceGetComputeRunningProcesses(handle)) > own_processes
        threshold = _BUSY_PERCENT if others else _BUSY_PERCENT_WITHOUT_A_PROCESS
        for _ in range(_SAMPLES):
            if pynvml.nvmlDeviceGetUtilizationRates(handle).gpu < threshold:
                return False
            time.sleep(_SAMPLE_S)
            job.check()
        return True
    return False
