"""Gives freed memory back to the system."""

from __future__ import annotations

import asyncio
import ctypes
import sys

_EVERY_S = 2.0


async def give_back_memory() -> None:
    """glibc keeps what each thread frees, and preprocessed texts are large: that would double the server."""
    while sys.platform == "linux":
        await asyncio.sleep(_EVERY_S)
        await asyncio.to_thread(ctypes.CDLL(None).malloc_trim, 0)
