"""What a simulation rests on, without the kernel's name and the numbers that an edit elsewhere changes."""

from __future__ import annotations

import re

from warpgauge.model import Location
from warpgauge.ptx.module import Module
from warpgauge.ptx.positions import with_lines_shifted

_NUMBERED_IN_MODULE = re.compile(
    r"(?:\$L__(?:BB|info_string|tmp|func_begin|func_end)|__local_depot|callseq )\d+"
)


def identity(part: Module, kernel: str) -> tuple[str, list[Location]]:
    """The code of a kernel's own part of a module with its source lines numbered from 1, and those lines."""
    numbers: dict[tuple[str, int], int] = {}
    code = with_lines_shifted(
        part.declarations + "".join(function.header + function.body for function in part.functions.values()),
        part.files,
        lambda path, line: line and numbers.setdefault((path, line), len(numbers) + 1),
    )
    if kernel.startswith("_Z"):  # the names of its parameters and shared arrays hold the rest of its name
        code = code.replace(kernel[2:], "\0")
    return _NUMBERED_IN_MODULE.sub("", code), [Location(*place) for place in numbers]
