"""Whether two compiles gave the same code."""

from __future__ import annotations

import re

from warpgauge.ptx.module import Module
from warpgauge.ptx.positions import without_positions


def comparable(code: str) -> str:
    """The PTX without `.loc` lines, the line numbers that asserts report, or function numbers in labels."""
    varying = r"(?<=\$L__BB)\d+|(?<=__local_depot)\d+|(?:mov\.[ub]32|st\.param\.b32)\s.*, \d+;"
    return re.sub(varying, "", without_positions(code))


def same_functions(one: Module, other: Module) -> bool:
    codes = (
        {name: comparable(each.header + each.body) for name, each in module.functions.items()}
        for module in (one, other)
    )
    return next(codes) == next(codes)
