"""A compiler's error, with the place that it names."""

from __future__ import annotations

import re
from dataclasses import dataclass

from warpgauge.model.text import Location

_MISSING = re.compile(r"(.+): No such file or directory|'(.+)' file not found")


@dataclass(frozen=True)
class Message:
    text: str
    location: Location | None = None
    through: tuple[Location, ...] = ()  # the includes or instantiations that led there, innermost first
    ptx_line: int | None = None

    @property
    def missing_header(self) -> str | None:
        match = _MISSING.fullmatch(self.text)
        return match[1] or match[2] if match else None
