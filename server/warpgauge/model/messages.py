"""A compiler's error or warning, with the place that it names."""

from __future__ import annotations

import re
from collections.abc import Callable
from dataclasses import dataclass, replace

from warpgauge.model.text import Location

_MISSING = re.compile(r"(.+): No such file or directory|'(.+)' file not found")


@dataclass(frozen=True)
class Message:
    text: str
    location: Location | None = None
    through: tuple[Location, ...] = ()  # the includes or instantiations that led there, innermost first
    ptx_line: int | None = None

    number: int | None = None  # of a warning

    def moved(self, move: Callable[[Location], Location]) -> Message:
        return replace(
            self, location=self.location and move(self.location), through=tuple(map(move, self.through))
        )

    @property
    def missing_header(self) -> str | None:
        match = _MISSING.fullmatch(self.text)
        return match[1] or match[2] if match else None
