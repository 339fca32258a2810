"""What goes into one compile."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

from warpgauge.toolchain.discovery import Toolchain
from warpgauge.toolchain.environment import unsetting_prefix
from warpgauge.toolchain.options import Option, Options


@dataclass(frozen=True)
class Target:
    arch: str
    virtual: str = ""  # the architecture of the PTX, where the build makes it for an older one
    arch_list: tuple[int, ...] = ()  # __CUDA_ARCH_LIST__, where the build has several

    @property
    def flag(self) -> str:
        if self.virtual in ("", self.arch):
            return f"-arch={self.arch}"
        return f"-gencode=arch={self.virtual.replace('sm_', 'compute_')},code={self.arch}"


@dataclass(frozen=True)
class Unit:
    toolchain: Toolchain
    path: str  # the file that the compiler is given
    focus: str  # the file that the user is looking at: `path`, or a header that it includes
    texts: Mapping[str, str]  # used instead of the files on disk; always has `path` and `focus`
    options: Options
    target: Target
    missing_headers: tuple[str, ...] = ()  # compiled as if they were empty

    @property
    def command(self) -> tuple[str, ...]:
        """The plain command that gives the same figures."""
        language = () if self.path.endswith(".cu") else ("-x", "cu")
        flags = map(Option.for_nvcc, self.options)
        return (
            *unsetting_prefix(),
            self.toolchain.nvcc,
            "-cubin",
            self.target.flag,
            "-Xptxas",
            "-v",
            *flags,
            *language,
            self.path,
        )
