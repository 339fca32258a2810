"""The limits of each compute capability, and the ways that people name one.

In architectures.csv, 5.0 and later follow Nsight Compute's occupancy module and older rows NVIDIA's
occupancy spreadsheet. Registers per block on 5.2 and 6.2, and the rows 8.8 (as 8.6) and 10.1 (renamed
11.0), follow CCCL's arch_traits.h.
"""

from __future__ import annotations

import csv
import re
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from warpgauge.model import Dim3, Gpu, WarpgaugeError

WARP_SIZE = 32
SHARED_BYTES_WITHOUT_OPT_IN = 48 * 1024
_SPELLING = re.compile(r"(?:sm|compute|lto)?[_-]?(\d{1,2})\.?(\d)([af]?)")


@dataclass(frozen=True)
class Architecture:
    arch: str
    warps_per_sm: int
    blocks_per_sm: int
    barriers_per_sm: int | None
    registers_per_sm: int
    registers_per_block: int
    registers_per_thread: int
    register_unit: int
    registers_allocated_per: str
    warp_granularity: int
    shared_bytes_per_sm: int
    shared_bytes_per_block: int
    shared_unit_bytes: int
    reserved_shared_bytes: int
    threads_per_block: int

    @property
    def number(self) -> int:
        return arch_number(self.arch)

    @property
    def max_block_dim(self) -> Dim3:
        return (self.threads_per_block, self.threads_per_block, 64)

    @property
    def max_grid_dim(self) -> Dim3:
        return (2**31 - 1 if self.number >= 30 else 65535, 65535, 65535 if self.number >= 20 else 1)


def _rows(name: str) -> list[dict[str, str]]:
    return list(csv.DictReader(Path(__file__).with_name(name).read_text(encoding="utf-8").splitlines()))


@cache
def architectures() -> dict[str, Architecture]:
    return {
        row["arch"]: Architecture(**{key: int(v) if v.isdigit() else v or None for key, v in row.items()})  # type: ignore[arg-type]
        for row in _rows("architectures.csv")
    }


def _gpu_key(name: str) -> str:
    return re.sub(r"nvidia|geforce|tesla|jetson|[\s_-]", "", name.lower())


@cache
def _gpus() -> dict[str, Gpu]:
    return {
        _gpu_key(row["name"]): Gpu(row["name"], row["arch"], int(row["sms"]) if row["sms"] else None)
        for row in _rows("gpus.csv")
    }


def named_gpu(name: str) -> Gpu | None:
    return _gpus().get(_gpu_key(name))


def gpus_of(arch: str) -> list[Gpu]:
    return [gpu for gpu in _gpus().values() if gpu.arch == base_arch(arch)]


def arch_number(arch: str) -> int:
    return int(base_arch(arch).removeprefix("sm_"))


def base_arch(arch: str) -> str:
    return arch.rstrip("af")


def arch_name(spelling: str) -> str:
    """The canonical name: sm_90 for 90, 9.0, SM_90 or H100. A suffix a or f stays, as it changes the code."""
    if gpu := named_gpu(spelling):
        return gpu.arch
    if match := _SPELLING.fullmatch(spelling.strip().lower()):
        name = f"sm_{match[1]}{match[2]}"
        if name in architectures():
            return name + match[3]
    raise WarpgaugeError(
        f"unknown architecture {spelling!r}: give one of {', '.join(architectures())}, "
        "or a GPU's name such as H100 or 'RTX 4090'"
    )


@cache
def architecture(spelling: str) -> Architecture:
    return architectures()[base_arch(arch_name(spelling))]
