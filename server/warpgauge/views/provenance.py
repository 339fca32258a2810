"""Where figures came from, in words."""

from __future__ import annotations

import os
from collections.abc import Iterator

from warpgauge.model import Compilation, FlagOrigin
from warpgauge.views.text import shortened


def provenance(compilation: Compilation, path: str) -> Iterator[str]:
    if compilation.debug:
        yield "This is a debug build (-G); an optimised one has quite other figures."
    flags = {(): "default flags", (FlagOrigin.GUESSED,): "guessed flags"}.get(
        compilation.flag_origins, f"flags from {compilation.flags_from}"
    )
    through = f" · through {os.path.basename(compilation.path)}" if compilation.path != path else ""
    yield (f"nvcc {compilation.compiler} · {compilation.arch} ({compilation.arch_from}) · {flags}{through}")
    yield from compilation.notes
    if compilation.dropped_flags:
        yield f"Dropped, as the project is not trusted: {shortened(' '.join(compilation.dropped_flags), 300)}"
