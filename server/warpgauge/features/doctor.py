"""What warpgauge needs from this machine, each requirement tested by using it."""

from __future__ import annotations

import importlib.util
import os
import shutil
import sysconfig
import tempfile
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from enum import StrEnum
from functools import partial

from warpgauge.base.cache import cache_folder
from warpgauge.base.jobs import Job
from warpgauge.base.sandbox import running
from warpgauge.base.scratch import scratch
from warpgauge.binary.tools import wheel_program
from warpgauge.engine.analyzer import Analyzer
from warpgauge.engine.purpose import Purpose
from warpgauge.features.installation import Installation, system_command
from warpgauge.features.verify.verification import verified
from warpgauge.gpu.devices import chosen_device
from warpgauge.gpu.readiness import driver_release
from warpgauge.model import Snapshot, Stage, WarpgaugeError
from warpgauge.settings import Settings
from warpgauge.toolchain.discovery import find_nvcc
from warpgauge.toolchain.nvrtc.library import bundled, on_machine

_TRIAL = "__global__ void trial(float* p) { p[threadIdx.x] *= 2; }\n"


class Health(StrEnum):
    OK = "ok"
    MISSING = "missing"  # the rest works without it
    BROKEN = "broken"


@dataclass(frozen=True)
class Requirement:
    name: str
    status: Health
    detail: str
    fix: str | None = None  # a shell command


def has_nvcc() -> bool:
    try:
        return bool(find_nvcc())
    except WarpgaugeError:
        return False


def examine(options: Mapping[str, object], flags: tuple[str, ...]) -> Iterator[Requirement]:
    installation = Installation()
    compiler = list(_compiler(options, flags, installation))
    yield from compiler
    if any(part.status == Health.BROKEN for part in compiler) and not shutil.which("g++"):
        yield Requirement("host compiler", Health.BROKEN, "g++ was not found", system_command("g++"))
    for name, use in (("nvdisasm", "machine code"), ("cuobjdump", "binaries")):
        yield _optional(
            name, wheel_program(name), use, partial(installation.adding_dependency, f"nvidia-cuda-{name}")
        )
    cmake = shutil.which("cmake") or shutil.which("cmake", path=sysconfig.get_path("scripts"))
    yield _optional("cmake", cmake, "CMake projects", partial(installation.adding_extra, "cmake"))
    for name, use in (("make", "Makefiles"), ("git", "comparisons with a commit")):
        yield _optional(name, shutil.which(name), use, partial(system_command, name))
    try:
        cache_folder().mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=cache_folder()).close()
        yield Requirement("cache", Health.OK, str(cache_folder()))
    except OSError as error:
        yield Requirement(
            "cache", Health.MISSING, f"{cache_folder()}: {error.strerror}; set WARPGAUGE_CACHE_DIR"
        )
    if running.is_available():
        yield Requirement("sandbox", Health.OK, "Landlock and seccomp")
    else:
        lack = "needs Linux 5.13 with Landlock; only configure and --trusted ask a build for its flags"
        yield Requirement("sandbox", Health.MISSING, lack)
    yield from _gpu(options, installation)


def _optional(name: str, path: str | None, use: str, fix: Callable[[], str | None]) -> Requirement:
    if path:
        return Requirement(name, Health.OK, path)
    return Requirement(name, Health.MISSING, f"not found; needed for {use}", fix())


def _gpu(options: Mapping[str, object], installation: Installation) -> Iterator[Requirement]:
    """A GPU is at worst missing, never broken: only verifying and timing need it."""
    try:
        gpu = chosen_device(Settings.of(options).gpu).gpu
    except WarpgaugeError as error:
        yield Requirement("GPU", Health.MISSING, str(error))
        return
    driver = driver_release()
    yield Requirement(
        "GPU",
        Health.OK,
        f"{gpu.name}, {gpu.arch}" + (", driver for CUDA {}.{}".format(*driver) if driver else ""),
    )
    if not importlib.util.find_spec("pycuda"):
        lack = "pycuda is not installed; building it takes g++ and a full CUDA toolkit"
        yield Requirement("trial launch", Health.MISSING, lack, installation.adding_extra("gpu"))
        return
    try:
        with scratch() as folder:
            path = os.path.join(os.path.realpath(folder), "trial.cu")
            report = verified(
                Analyzer(), Snapshot(path, {path: _TRIAL}, {**options, "arch": gpu.arch}), Job()
            )
    except WarpgaugeError as error:
        yield Requirement("trial launch", Health.MISSING, str(error))
        return
    for seen in filter(None, (kernel.verification for kernel in report.kernels)):
        yield Requirement(
            "trial launch",
            Health.MISSING if seen.reason else Health.OK,
            seen.reason or "verified through pycuda",
        )


def _compiler(
    options: Mapping[str, object], flags: tuple[str, ...], installation: Installation
) -> Iterator[Requirement]:
    if not Settings.of(options).nvcc and not has_nvcc():
        lack = "nvcc was not found; set CUDA_HOME to a CUDA toolkit, or install NVIDIA's compiler"
        yield Requirement("compiler", Health.BROKEN, lack, installation.adding_extra("toolkit"))
        return
    try:
        with scratch() as folder:
            path = os.path.join(os.path.realpath(folder), "trial.cu")
            analysis = Analyzer().analyze(
                Snapshot(path, {path: _TRIAL}, options, flags), Job(), Stage.FIGURES, Purpose.RECOMPILING
            )
    except WarpgaugeError as error:
        yield Requirement("compiler", Health.BROKEN, str(error))
        return
    code, report = analysis.code_for(), analysis.report
    toolchain = code.unit.toolchain
    yield Requirement(
        "nvcc",
        Health.OK,
        f"{toolchain.version} at {toolchain.nvcc}, {toolchain.archs[0]} to {toolchain.archs[-1]}",
    )
    nvrtc = next((each.path for each in (*on_machine(toolchain), *bundled())), None)
    yield _optional(
        "NVRTC", nvrtc, "kernels in Python", partial(installation.adding_dependency, "nvidia-cuda-nvrtc")
    )
    if report.kernels:
        yield Requirement("host compiler", Health.OK, code.plan.preprocess[0])
        yield Requirement(
            "trial compile", Health.OK, f"{report.kernels[0].registers} registers on {report.arch}"
        )
    else:
        yield Requirement(
            "trial compile", Health.BROKEN, "; ".join(finding.message for finding in report.diagnostics)
        )
