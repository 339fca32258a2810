"""The project's Python and PyTorch, as their files describe them."""

from __future__ import annotations

import glob
import os
import re
import sys
from dataclasses import dataclass
from typing import TYPE_CHECKING

from warpgauge.project.pythons import PACKAGE_FOLDERS, python_prefixes

if TYPE_CHECKING:
    from warpgauge.project.builds.setup_py.world import World

_NAMED_ARCHS = (
    *(("Kepler+Tesla", "3.7"), ("Kepler", "3.5+PTX"), ("Maxwell+Tegra", "5.3"), ("Maxwell", "5.0;5.2+PTX")),
    *(("Pascal", "6.0;6.1+PTX"), ("Volta+Tegra", "7.2"), ("Volta", "7.0+PTX"), ("Turing", "7.5+PTX")),
    *(("Ampere+Tegra", "8.7"), ("Ampere", "8.0;8.6+PTX"), ("Ada", "8.9+PTX"), ("Hopper", "9.0+PTX")),
    *(("Blackwell+Tegra", "11.0"), ("Blackwell", "10.0;10.3;12.0;12.1+PTX")),
)


@dataclass(frozen=True)
class Installed:
    """The defaults stand for a PyTorch that is absent: they are those of the release that the tests use."""

    prefix: str
    python_version: tuple[int, int]
    python_headers: tuple[str, ...]
    torch_folder: str | None = None
    torch_version: str = "2.13.0"
    torch_cuda: str | None = None
    standard: str = "c++20"
    named_archs: tuple[tuple[str, str], ...] = _NAMED_ARCHS
    abi: str | None = None  # _GLIBCXX_USE_CXX11_ABI, in the releases that define it
    is_condas: bool = False  # conda-forge's PyTorch has other include folders


def find_installed(world: World) -> Installed:
    for prefix in python_prefixes(world.surroundings.root):
        for folder in reversed(world.glob("/", f"{glob.escape(prefix)}/{PACKAGE_FOLDERS}/torch")):
            if source := world.text(f"{folder}/utils/cpp_extension.py"):
                return _with_torch(world, prefix, folder, source)
    own = sys.version_info[:2]
    return Installed(sys.prefix, own, _headers(world, sys.base_prefix, own))


def _first(pattern: str, text: str | None) -> str | None:
    found = re.search(pattern, text or "", re.MULTILINE)
    return found[1] if found else None


def _with_torch(world: World, prefix: str, folder: str, source: str) -> Installed:
    python = 3, int(_first(r"/python3\.(\d+)", folder.removeprefix(prefix)) or sys.version_info.minor)
    versions = world.text(f"{folder}/version.py")
    config = world.text(f"{folder}/share/cmake/Torch/TorchConfig.cmake") if "cpp_abi_flag" in source else ""
    return Installed(
        prefix,
        python,
        _headers(world, prefix, python),
        folder,
        _first(r"^__version__ = ['\"]([\w.+]+)", versions) or Installed.torch_version,
        _first(r"^cuda\b.*= ['\"]([\d.]+)", versions),
        _first(r"cpp_flag_prefix \+ ['\"](c\+\+\d+)", source) or "c++14",
        tuple(re.findall(r"\('([A-Z][\w+]+)', '(\d[\d.;+PTX]+)'\)", source)) or _NAMED_ARCHS,
        _first(r"_GLIBCXX_USE_CXX11_ABI=(\d)", config),
        "conda_include" in source,
    )


def _headers(world: World, prefix: str, python: tuple[int, int]) -> tuple[str, ...]:
    home = _first(r"^home = (.+)", world.text(f"{prefix}/pyvenv.cfg"))
    headers = f"{os.path.dirname(home) if home else prefix}/include/python{python[0]}.{python[1]}"
    return (f"{prefix}/include", headers) if home else (headers,)
