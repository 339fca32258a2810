"""Keeps a server that runs all day from growing."""

from __future__ import annotations

import asyncio
import ctypes
import gc
import sys

_EVERY_S = 30.0
_FEW_OBJECTS = 5_000
_M_MMAP_THRESHOLD, _M_ARENA_MAX = -3, -8  # from glibc's malloc.h


def give_back_freed_memory() -> None:
    """By default glibc keeps what each thread frees, which with preprocessed texts doubles the server."""
    if sys.platform == "linux":
        libc = ctypes.CDLL(None)
        libc.mallopt(_M_ARENA_MAX, 1)
        libc.mallopt(_M_MMAP_THRESHOLD, 128 * 1024)


async def collect_garbage() -> None:
    """Python counts objects, not bytes, so it leaves the few cycles that hold large texts for hours."""
    while True:
        await asyncio.sleep(_EVERY_S)
        new_objects, *collections = gc.get_count()
        if new_objects > _FEW_OBJECTS or any(collections):
            gc.collect()
