"""A kernel's instructions, by source line."""

from __future__ import annotations

from dataclasses import dataclass

from warpgauge.model.text import Location


@dataclass(frozen=True)
class LiveRegisters:
    """How many registers are live on each line of one kernel instance."""

    mangled_name: str
    by_line: tuple[tuple[int, int], ...]  # lines of the kernel's file, with the most that are live there
    without_code: tuple[int, ...]  # statements of its body that gave no instruction
    peak: int
    peak_line: int | None


@dataclass(frozen=True)
class CodeLine:
    """A line of machine code or of PTX."""

    text: str
    place: Location | None = None  # in the user's files
    source: str = ""  # the text of that line
    offset: int | None = None
    label: str | None = None
    function: str | None = None  # a callee that was not inlined
    live_registers: int | None = None
    is_spill: bool = False
