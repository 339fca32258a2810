"""CUDA's driver, through pycuda. Only the worker process makes a Driver."""

from __future__ import annotations

import math
from functools import cache
from typing import Any

from warpgauge.gpu.devices import NoGpu
from warpgauge.model import Dim3
from warpgauge.occupancy.architectures import SHARED_BYTES_WITHOUT_OPT_IN

# pycuda has no names for these.
_NON_PORTABLE_CLUSTER_SIZE_ALLOWED = 14
_LARGEST_PORTABLE_CLUSTER = 8
_REFUSALS = ("too many resources", "invalid argument", "cluster")


class Driver:
    device_number = 0

    def __init__(self) -> None:
        try:
            import pycuda.driver as cuda
        except ImportError as error:
            raise NoGpu(f"pycuda does not load ({error}); build it again as docs/gpu.md says") from error
        try:
            cuda.init()
            self.device = cuda.Device(self.device_number)
            self.context = self.device.make_context()
        except cuda.Error as error:
            raise NoGpu(f"CUDA does not start on this GPU ({error}); see what nvidia-smi says") from error
        self.cuda: Any = cuda
        self.sm_count: int = self.device.multiprocessor_count

    def allow(self, function: Any, cluster: Dim3, opt_in: bool) -> None:
        """Set the attributes for dynamic shared memory and large clusters, as a program would."""
        most = self.device.max_shared_memory_per_block_optin if opt_in else SHARED_BYTES_WITHOUT_OPT_IN
        attribute = self.cuda.function_attribute
        if self.device.compute_capability() >= (7, 0):
            dynamic_bytes = max(most - function.shared_size_bytes, 0)
            function.set_attribute(attribute.MAX_DYNAMIC_SHARED_SIZE_BYTES, dynamic_bytes)
        if math.prod(cluster) > _LARGEST_PORTABLE_CLUSTER:
            function.set_attribute(attribute(_NON_PORTABLE_CLUSTER_SIZE_ALLOWED), 1)

    def launch(
        self, function: Any, grid: Dim3, block: Dim3, parameters: bytes, shared_bytes: int
    ) -> str | None:
        """Launch the kernel. Returns the driver's message if it refuses the launch, else None."""
        try:
            function._launch_kernel(grid, block, parameters, shared_bytes, None)
        except self.cuda.Error as error:
            if not any(words in str(error) for words in _REFUSALS):
                raise
            return in_plain_words(error)
        return None


@cache
def driver() -> Driver:
    return Driver()


def in_plain_words(error: Exception) -> str:
    """The error's text without the name of the call that noticed it, which is seldom the cause."""
    return str(error).partition(" failed: ")[2].rstrip(" -") or f"{type(error).__name__}: {error}"
