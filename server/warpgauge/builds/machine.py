"""What a build is told about this machine."""

from __future__ import annotations

from dataclasses import dataclass
from functools import lru_cache

from warpgauge.base.cache import Cache
from warpgauge.base.files import Stamp, stamp
from warpgauge.base.jobs import Job
from warpgauge.gpu.devices import local_gpu
from warpgauge.occupancy.architectures import DEFAULT_ARCH, arch_number
from warpgauge.settings import Settings
from warpgauge.toolchain.discovery import Toolchain, find_nvcc, find_toolchain


@dataclass(frozen=True)
class Machine:
    nvcc: str  # the one that warpgauge compiles with
    cuda_home: str
    cuda_version: str  # such as 13.0.88
    gpu_arch: str  # the local GPU's, else our default
    has_gpu: bool

    @property
    def capability(self) -> str:
        return "{}.{}".format(*divmod(arch_number(self.gpu_arch), 10))


def machine_for(settings: Settings) -> Machine:
    """This runs the machine's own nvcc, once, and nothing of a project's."""
    nvcc, gpu = find_nvcc(settings.nvcc), local_gpu(settings.gpu)
    toolchain = _toolchain(nvcc, stamp(nvcc), settings.cache_mb)
    return Machine(nvcc, toolchain.home, toolchain.version, gpu.arch if gpu else DEFAULT_ARCH, bool(gpu))


@lru_cache(maxsize=8)
def _toolchain(nvcc: str, _: Stamp, cache_mb: int) -> Toolchain:
    return find_toolchain(nvcc, Job(Settings(cache_mb=cache_mb)), Cache())
