"""What a cubin says of its kernels beyond `cuobjdump -res-usage`.

The numbers of the attributes are those that `cuobjdump -elf` names. Its text is not read, since that
differs between releases and cuts long names short.
"""

from __future__ import annotations

import os
import re
import struct
from collections.abc import Iterator
from dataclasses import dataclass

from warpgauge.model import Bounds, Dim3, WarpgaugeError

_SYMBOL_TABLE, _IS_ENTRY, _RELOCATABLE = 2, 0x10, 1
_MAX_THREADS, _REQUIRED_BLOCK, _CLUSTER, _BARRIERS, _ANNOTATIONS = 0x05, 0x10, 0x3D, 0x4C, 0x55
_SIZED = 4
_VERSION = re.compile(rb"release [\d.]+, V(\d{1,3}\.\d{1,3}\.\d{1,4})")
_ARCH = re.compile(rb"-arch[ =](sm_\d{2,3}[af]?)\b")


@dataclass(frozen=True)
class CubinKernel:
    bounds: Bounds
    barriers: int
    is_annotated: bool  # some of its instructions carry tags, as those of spills do


@dataclass(frozen=True)
class Cubin:
    kernels: dict[str, CubinKernel]
    compiler: str
    arch: str | None  # with the suffix f, which cuobjdump leaves out
    is_relocatable: bool
    has_lines: bool


@dataclass(frozen=True)
class _Section:
    name: int
    kind: int
    flags: int
    content: bytes
    link: int


def read_cubin(elf: bytes) -> Cubin:
    try:
        return _read(elf)
    except (struct.error, IndexError, ValueError) as error:
        raise WarpgaugeError("its GPU code is damaged, or is not a 64-bit cubin") from error


def _read(elf: bytes) -> Cubin:
    kind, version, start, size, count, names = struct.unpack_from("<16xH2xI16xQ10xHHH", elf)
    if size < 64 or start > len(elf):
        raise ValueError
    # A file with very many sections keeps these two in its first section's header.
    first_size, first_link = struct.unpack_from("<32xQI", elf, start)
    headers = (struct.unpack_from("<IIQ8xQQI", elf, start + size * n) for n in range(count or first_size))
    listed = [
        _Section(name, kind, flags, elf[at : at + n], link) for name, kind, flags, at, n, link in headers
    ]
    strings = listed[first_link if names == 0xFFFF else names].content
    sections = {_string(strings, section.name): section for section in listed}
    entries = [
        _string(listed[table.link].content, name)
        for table in listed
        if table.kind == _SYMBOL_TABLE
        for name, other, section in struct.iter_unpack("<IxBH16x", table.content)
        if other & _IS_ENTRY and section
    ]
    note = sections[".note.nv.tkinfo"].content if ".note.nv.tkinfo" in sections else b""
    compiler, arch = _VERSION.search(note), _ARCH.search(note)
    return Cubin(
        kernels={name: _kernel(name, sections) for name in entries},
        compiler=compiler[1].decode() if compiler else f"{version // 10}.{version % 10}",
        arch=arch[1].decode() if arch else None,
        is_relocatable=kind == _RELOCATABLE,
        has_lines=".debug_line" in sections,
    )


def _string(table: bytes, offset: int) -> str:
    return os.fsdecode(table[offset : table.index(0, offset)])


def _kernel(name: str, sections: dict[str, _Section]) -> CubinKernel:
    info, code = sections.get(f".nv.info.{name}"), sections.get(f".text.{name}")
    found = dict(_attributes(info.content if info else b""))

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
    return CubinKernel(bounds, barriers, _ANNOTATIONS in found)


def _attributes(info: bytes) -> Iterator[tuple[int, bytes]]:
    offset = 0
    while offset < len(info):
        form, attribute, length = struct.unpack_from("<BBH", info, offset)
        start, offset = (offset + 4, offset + 4 + length) if form == _SIZED else (offset + 2, offset + 4)
        yield attribute, info[start:offset]
