"""Which pieces of a binary's GPU code were built together. cuobjdump lists them without saying so."""

from __future__ import annotations

import mmap
import struct
from collections.abc import Iterator, Sequence

MAGIC_NUMBER = b"\x50\xed\x55\xba"
_START = MAGIC_NUMBER + struct.pack("<HH", 1, 16)  # with the version, and the size of the header
_HEADER = struct.Struct("<8xQ")  # the size of what follows
_PIECE = struct.Struct("<H2xIQ12xI")  # its kind, the sizes of its header and its content, its architecture
_PTX, _CUBIN = 1, 2


def fatbin_numbers(path: str, cubins: Sequence[int], ptx: Sequence[int]) -> tuple[list[int], list[int]]:
    """Takes the architecture of each cubin and PTX module in cuobjdump's order, and gives its fatbin.

    Where the headers do not account for all of them, they count as one fatbin.
    """
    of_cubins: list[int] = []
    of_ptx: list[int] = []
    with open(path, "rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
        for number, pieces in enumerate(_fatbins(content)):
            own_cubins, own_ptx = ([arch for kind, arch in pieces if kind == each] for each in (_CUBIN, _PTX))
            # cuobjdump passes over the relocatable fatbins of a file that is linked.
            if _comes_next(own_cubins, cubins, len(of_cubins)) and _comes_next(own_ptx, ptx, len(of_ptx)):
                of_cubins += [number] * len(own_cubins)
                of_ptx += [number] * len(own_ptx)
    if len(of_cubins) + len(of_ptx) < len(cubins) + len(ptx):
        return [0] * len(cubins), [0] * len(ptx)
    return of_cubins, of_ptx


def _comes_next(own: list[int], listed: Sequence[int], start: int) -> bool:
    return own == list(listed[start : start + len(own)])


def _fatbins(content: mmap.mmap) -> Iterator[list[tuple[int, int]]]:
    offset = 0
    while 0 <= (start := content.find(_START, offset)) <= len(content) - _HEADER.size:
        offset = start + _HEADER.size
        end, pieces = min(offset + _HEADER.unpack_from(content, start)[0], len(content)), []
        while offset + _PIECE.size <= end:
            kind, header_bytes, content_bytes, arch = _PIECE.unpack_from(content, offset)
            if header_bytes < _PIECE.size or offset + header_bytes + content_bytes > end:
                break
            pieces.append((kind, arch))
            offset += header_bytes + content_bytes
        yield pieces
