"""Finds NVRTC's library by its file names. Nothing is loaded for that."""

from __future__ import annotations

import glob
import os
import sys
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from warpgauge.toolchain.discovery import Toolchain

_IN_PACKAGES = ("nvidia/cu[0-9]*/lib", "nvidia/cuda_nvrtc/lib")
_IN_A_TOOLKIT = ("lib64", "lib", "targets/*/lib")


@dataclass(frozen=True)
class Nvrtc:
    path: str
    release: tuple[int, int]


def _below(folders: Iterable[str], patterns: Iterable[str]) -> Iterator[Nvrtc]:
    for pattern in (os.path.join(glob.escape(folder), each) for folder in folders for each in patterns):
        for builtins in sorted(glob.glob(f"{pattern}/libnvrtc-builtins.so.[0-9]*.[0-9]*"), reverse=True):
            major, minor = builtins.rpartition(".so.")[2].split(".")[:2]
            libraries = glob.glob(f"{glob.escape(os.path.dirname(builtins))}/libnvrtc.so.{major}*")
            yield from (Nvrtc(each, (int(major), int(minor))) for each in sorted(libraries)[:1])


def in_environment(packages: str) -> list[Nvrtc]:
    """Those of a Python environment, from NVIDIA's wheels or from conda. `packages` is its site-packages."""
    prefix = os.path.normpath(os.path.join(packages, *[os.pardir] * 3))
    return [*_below([packages], _IN_PACKAGES), *_below([prefix], _IN_A_TOOLKIT)]


def installed(toolchain: Toolchain) -> list[Nvrtc]:
    """That of nvcc's toolkit, then that of warpgauge's own environment."""
    own = (each for each in sys.path if each.endswith("-packages"))
    system = _below(["/usr"], ["lib/*-linux-gnu"])
    return [*_below([toolchain.home], _IN_A_TOOLKIT), *_below(own, _IN_PACKAGES), *system]
