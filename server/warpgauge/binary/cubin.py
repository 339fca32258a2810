"""What a cubin says of its kernels beyond `cuobjdump -res-usage`.

The numbers of the attributes are those that `cuobjdump -elf` names. Its text is not read, since that
differs between releases and cuts long names short.
"""

from __future__ import annotations

import re
import struct
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from warpgauge.binary.elf import DamagedElf, ElfSection, read_elf
from warpgauge.model import Bounds, Dim3

_MAX_THREADS, _REQUIRED_BLOCK, _CLUSTER, _BARRIERS, _ANNOTATIONS = 0x05, 0x10, 0x3D, 0x4C, 0x55
_SIZED = 4
_VERSION = re.compile(rb"release [\d.]+, V(\d{1,3}\.\d{1,3}\.\d{1,4})")
_ARCH = re.compile(rb"-arch[ =](sm_\d{2,3}[af]?)\b")


@dataclass(frozen=True)
class CubinKernel:
    bounds: Bounds
    barriers: int
    is_annotated: bool  # some instructions carry annotations, such as the tag that marks a spill
    code_bytes: int


@dataclass(frozen=True)
class Cubin:
    kernels: dict[str, CubinKernel]
    compiler: str
    arch: str | None  # with the suffix f, which cuobjdump leaves out
    is_relocatable: bool
    has_lines: bool

    def target(self, listed_as: str) -> str:
        return f"{listed_as}f" if self.arch == f"{listed_as}f" else listed_as


def read_cubin(data: bytes) -> Cubin:
    elf = read_elf(data)
    note = elf.sections.get(".note.nv.tkinfo")
    compiler, arch = (each.search(note.content) if note else None for each in (_VERSION, _ARCH))
    try:
        kernels = {each.name: _kernel(each.name, elf.sections) for each in elf.symbols if each.is_kernel}
    except (struct.error, IndexError) as error:
        raise DamagedElf from error
    return Cubin(
        kernels=kernels,
        compiler=compiler[1].decode() if compiler else f"{elf.version // 10}.{elf.version % 10}",
        arch=arch[1].decode() if arch else None,
        is_relocatable=elf.is_relocatable,
        has_lines=".debug_line" in elf.sections,
    )


def _kernel(name: str, sections: Mapping[str, ElfSection]) -> CubinKernel:
    info, code = sections.get(f".nv.info.{name}"), sections.get(f".text.{name}")
    found = dict(_attributes(bytes(info.content) if info else b""))

    def dims(attribute: int) -> Dim3 | None:
        return struct.unpack("<3I", found[attribute]) if attribute in found else None

    most = dims(_MAX_THREADS)
    bounds = Bounds(
        max_threads=most[0] * most[1] * most[2] if most else None,
        required_block=dims(_REQUIRED_BLOCK),
        cluster=dims(_CLUSTER),
    )
    # Before CUDA 13, the count of barriers is in the flags of the code's section.
    barriers = found[_BARRIERS][0] if _BARRIERS in found else (code.flags >> 20) & 0x1F if code else 0
    return CubinKernel(bounds, barriers, _ANNOTATIONS in found, len(code.content) if code else 0)


def _attributes(info: bytes) -> Iterator[tuple[int, bytes]]:
    offset = 0
    while offset < len(info):
        form, attribute, length = struct.unpack_from("<BBH", info, offset)
        start, offset = (offset + 4, offset + 4 + length) if form == _SIZED else (offset + 2, offset + 4)
        yield attribute, info[start:offset]
