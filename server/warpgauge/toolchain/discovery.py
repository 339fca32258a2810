"""Finds nvcc and asks what it is."""

from __future__ import annotations

import filecmp
import glob
import os
import re
import shutil
from collections.abc import Iterator
from dataclasses import dataclass

from warpgauge.base.cache import Cache
from warpgauge.base.files import Stamp, stamps
from warpgauge.base.inputs import files_seen
from warpgauge.base.jobs import Job
from warpgauge.base.process import run
from warpgauge.base.scratch import scratch
from warpgauge.binary.tools import wheel_program
from warpgauge.model import WarpgaugeError
from warpgauge.occupancy.architectures import arch_number, base_arch
from warpgauge.toolchain.environment import WITHOUT_FLAGS

_USUAL_FOLDERS = ("/usr/local/cuda", "/opt/cuda", "/usr/local/cuda-*", "/usr/lib/nvidia-cuda-toolkit")
_PARTS = ("ptxas", "../nvvm/bin/cicc")


@dataclass(frozen=True)
class Toolchain:
    nvcc: str
    version: str
    archs: tuple[str, ...]
    binaries: tuple[tuple[str, Stamp], ...]  # file stamps, to notice a toolkit that is replaced in place

    @property
    def release(self) -> tuple[int, int]:
        major, minor = self.version.split(".")[:2]
        return int(major), int(minor)

    @property
    def home(self) -> str:
        """The folder above the real nvcc's."""
        return os.path.dirname(os.path.dirname(os.path.realpath(self.binaries[-1][0])))

    def supports(self, arch: str) -> bool:
        return base_arch(arch) in self.archs

    def can_compile(self, target: str) -> bool:
        """As `supports`, and CUDA 11 has no target with a suffix."""
        return self.supports(target) and (target == base_arch(target) or self.release >= (12, 0))

    def require(self, arch: str) -> None:
        if not self.supports(arch):
            age = "an older" if arch_number(arch) < arch_number(self.archs[0]) else "another"
            raise WarpgaugeError(
                f"nvcc {self.version} cannot compile for {arch}: choose one of {', '.join(self.archs)}, "
                f"or point the setting nvcc at {age} toolkit"
            )


def _candidates() -> Iterator[str | None]:
    for variable in ("CUDA_HOME", "CUDA_PATH"):
        if home := os.environ.get(variable):
            yield os.path.join(home, "bin", "nvcc")
    yield "nvcc"
    for pattern in _USUAL_FOLDERS:
        found = glob.glob(f"{pattern}/bin/nvcc")
        yield from sorted(found, key=lambda path: [*map(int, re.findall(r"\d+", path))], reverse=True)
    yield wheel_program("nvcc")


def installed_nvccs() -> Iterator[str]:
    """Each nvcc of this machine, starting with the one that is used unless another is named."""
    return (os.path.abspath(found) for each in _candidates() if each and (found := shutil.which(each)))


def is_same_toolkit(nvcc: str, installed: str) -> bool:
    """Whether the programs that decide the figures have the same bytes. Runs none of them."""
    nvcc, installed = os.path.realpath(nvcc), os.path.realpath(installed)
    pairs = [(nvcc, installed)]
    for part in _PARTS:
        if os.path.exists(ours := os.path.join(os.path.dirname(installed), part)):
            pairs.append((os.path.join(os.path.dirname(nvcc), part), ours))
    try:
        return all(os.path.samefile(*pair) or filecmp.cmp(*pair, shallow=False) for pair in pairs)
    except OSError:
        return False


def find_nvcc(setting: str = "") -> str:
    if setting:
        chosen = os.path.expanduser(setting)
        for path in (chosen, os.path.join(chosen, "nvcc"), os.path.join(chosen, "bin", "nvcc")):
            if found := shutil.which(path):
                return os.path.abspath(found)
        raise WarpgaugeError(f"the setting nvcc names {setting}, which is not a program; fix or remove it")
    if found := next(installed_nvccs(), None):
        return found
    raise WarpgaugeError(
        "nvcc was not found: set CUDA_HOME or the setting nvcc, "
        "or install the extra 'toolkit' with the command that warpgauge doctor gives"
    )


def find_toolchain(setting: str, job: Job, cache: Cache) -> Toolchain:
    nvcc = find_nvcc(setting)
    known: Toolchain | None = cache.get(("toolchain", nvcc), job)
    if known:
        return known
    answer = run([nvcc, "--version"], job, env=WITHOUT_FLAGS)
    version = re.search(r"release [\d.]+, V(\d+\.\d+\.\d+)", answer.text)
    listed = run([nvcc, "--list-gpu-code"], job, env=WITHOUT_FLAGS)
    archs = re.findall(r"^sm_\d+$", listed.text, re.MULTILINE)
    if not version or not archs:
        raise WarpgaugeError(
            f"{nvcc} is not nvcc 11 or later: {(answer.text + answer.stderr)[:200].strip()!r}"
        )
    # The nvcc on PATH is often a script; the real one says where it lives.
    with scratch() as folder:
        stages = run([nvcc, "--dryrun", "-E", "-x", "cu", os.devnull], job, cwd=folder).stderr
    home = re.search(r"_HERE_=(.*)", stages)
    binaries = stamps([nvcc, *([os.path.join(home[1], "nvcc")] if home else [])])
    toolchain = Toolchain(nvcc, version[1], tuple(sorted(archs, key=arch_number)), tuple(binaries.items()))
    cache.put(("toolchain", nvcc), toolchain, files_seen(binaries), job, keep=True)
    return toolchain
