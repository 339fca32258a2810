"""Whether kernels can be launched on this machine, and whether the GPU is busy."""

from __future__ import annotations

import importlib.util
import time
from contextlib import suppress

from warpgauge.base.jobs import Job
from warpgauge.gpu.devices import Device, NoGpu, chosen_device

_BUSY_PERCENT = 10
# Higher when no other compute process is listed: the load may be a desktop's, or that of a process which a
# container hides.
_BUSY_PERCENT_WITHOUT_A_PROCESS = 50
# NVML averages over up to a second, so our own last launches may still show.
_SAMPLES, _SAMPLE_S = 12, 0.1


def usable_device(setting: str, toolkit: tuple[int, int] | None = None) -> Device:
    """The chosen device, if it can launch kernels. Otherwise raises NoGpu, whose message gives the fix."""
    device = chosen_device(setting)
    if not importlib.util.find_spec("pycuda"):
        raise NoGpu("pycuda is not installed; warpgauge doctor gives the command for the extra 'gpu'")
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
    """Whether the GPU is in exclusive-process mode, where our context would block the user's own program."""
    import pynvml

    with suppress(pynvml.NVMLError):
        mode = pynvml.nvmlDeviceGetComputeMode(pynvml.nvmlDeviceGetHandleByUUID(device.uuid))
        return bool(mode == pynvml.NVML_COMPUTEMODE_EXCLUSIVE_PROCESS)
    return False


def is_busy(device: Device, own_processes: int, job: Job) -> bool:
    """Whether another process is computing. Only holding memory, as a notebook does, does not count."""
    import pynvml

    with suppress(pynvml.NVMLError):
        handle, others = pynvml.nvmlDeviceGetHandleByUUID(device.uuid), False
        with suppress(pynvml.NVMLError):
            # Compare counts, since NVML's process ids differ from those inside a container.
            others = len(pynvml.nvmlDeviceGetComputeRunningProcesses(handle)) > own_processes
        threshold = _BUSY_PERCENT if others else _BUSY_PERCENT_WITHOUT_A_PROCESS
        for _ in range(_SAMPLES):
            if pynvml.nvmlDeviceGetUtilizationRates(handle).gpu < threshold:
                return False
            time.sleep(_SAMPLE_S)
            job.check()
        return True
    return False
