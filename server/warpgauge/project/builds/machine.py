"""The answers to what build scripts commonly ask about the machine."""

from __future__ import annotations

import os
from dataclasses import dataclass
from functools import lru_cache

from warpgauge.base.cache import Cache
from warpgauge.base.files import Stamp, stamp
from warpgauge.base.jobs import Job
from warpgauge.gpu.devices import local_gpu
from warpgauge.project.targets import DEFAULT_ARCH
from warpgauge.settings import Settings
from warpgauge.toolchain.discovery import Toolchain, find_nvcc, find_toolchain


@dataclass(frozen=True)
class Machine:
    nvcc: str  # the one that warpgauge compiles with
    cuda_home: str
    cuda_version: str  # such as 13.0.88
    archs: tuple[str, ...]  # those that this nvcc takes, oldest first
    gpu_arch: str  # the local GPU's, else our default, such as sm_90

    @property
    def default_arch(self) -> str:
        """What nvcc compiles for when no flag names an architecture."""
        return "sm_75" if int(self.cuda_version.partition(".")[0]) >= 13 else "sm_52"


def machine_for(settings: Settings) -> Machine:
    """This runs the machine's own nvcc, once, and nothing of a project's."""
    nvcc, gpu = find_nvcc(settings.nvcc), local_gpu(settings.gpu)
    toolchain = _toolchain(nvcc, stamp(nvcc), settings.cache_mb)
    home = os.path.dirname(os.path.dirname(os.path.realpath(toolchain.binaries[-1][0])))
    return Machine(nvcc, home, toolchain.version, toolchain.archs, gpu.arch if gpu else DEFAULT_ARCH)


@lru_cache(maxsize=8)
def _toolchain(nvcc: str, _: Stamp, cache_mb: int) -> Toolchain:
    return find_toolchain(nvcc, Job(Settings(cache_mb=cache_mb)), Cache())
