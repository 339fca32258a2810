"""The source files that a cubin's line table lists, as they were when ptxas ran."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import suppress
from itertools import takewhile
from typing import NamedTuple

from warpgauge.binary.elf import read_elf

_OPCODE_BASE = 14  # its offset in the header of DWARF 2, which the lists of folders and files follow


class SourceStamp(NamedTuple):
    path: str
    seconds: int  # when it was last changed
    size: int


def source_stamps(cubin: bytes) -> list[SourceStamp]:
    section, found = read_elf(cubin).sections.get(".debug_line"), []
    with suppress(IndexError, StopIteration):
        table = bytes(section.content) if section else b""
        data = iter(table[_OPCODE_BASE + table[_OPCODE_BASE] :])
        folders = ["", *iter(lambda: _string(data), "")]
        while name := _string(data):
            folder, seconds, size = [_number(data) for _ in range(3)]
            found.append(SourceStamp(os.path.join(folders[folder], name), seconds, size))
    return found


def _string(data: Iterator[int]) -> str:
    return os.fsdecode(bytes(takewhile(bool, data)))


def _number(data: Iterator[int]) -> int:
    byte = next(data)
    return byte if byte < 0x80 else (byte & 0x7F) | _number(data) << 7
