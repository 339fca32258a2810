"""A kernel's instructions, by source line."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

from warpgauge.model.kernels import Kernel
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
class SourceLine:
    place: Location
    function: str  # empty where the text does not tell
    text: str


@dataclass(frozen=True)
class LiveValues:
    """The registers whose values one line made, and that are still needed at the peak."""

    origin: SourceLine | None  # None for those that no source line made, such as the stack pointer
    registers: tuple[int, ...]
    next_uses: tuple[Location, ...]
    accumulators_of: str | None = None  # wgmma or mma; `origin` is then that instruction's line


@dataclass(frozen=True)
class RegisterPeak:
    """The instruction of a kernel at which the most registers are live."""

    kernel: Kernel
    live: int
    offset: int
    instruction: str
    calls: tuple[SourceLine, ...]  # from the kernel's own line, through each inlined call
    values: tuple[LiveValues, ...]  # the largest first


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
    callers: tuple[Location, ...] = ()  # the user's calls that `place` was inlined at, the nearest first


@dataclass(frozen=True)
class Mix:
    """How many instructions of each kind stand in some machine code, however often each runs."""

    instructions: int
    counts: Mapping[str, int]  # by kind, such as "fma" or "global load 128"; none is 0


@dataclass(frozen=True)
class LoopMix:
    mix: Mix  # with the loops inside it
    depth: int  # 1 for an outermost loop
    place: Location | None  # of the branch that repeats it
    offset: int  # of its first instruction
    function: str | None = None  # a callee that was not inlined


@dataclass(frozen=True)
class KernelMix:
    whole: Mix
    loops: tuple[LoopMix, ...]


@dataclass(frozen=True)
class Hunk:
    """Instructions that differ, with a few around them. Each is marked "-", "+" or " "."""

    lines: tuple[tuple[str, CodeLine], ...]


@dataclass(frozen=True)
class CodeChange:
    """A kernel's code beside that of a commit."""

    ref: str
    as_ptx: bool
    before: Kernel
    now: Kernel
    old_lines: list[CodeLine]
    new_lines: list[CodeLine]
    hunks: list[Hunk]
