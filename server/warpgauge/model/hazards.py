"""Faults that a simulation of a kernel has shown, each with a witness."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from enum import Enum, StrEnum, auto

from warpgauge.model.kernels import Dim3
from warpgauge.model.text import Location

Places = tuple[Location, ...]  # in the user's files: a line, then each call that it was inlined at


class Action(StrEnum):
    READ = "read"
    WRITE = "write"
    UPDATE = "update"  # atomically
    COPY = "copy"  # with cp.async
    BARRIER = "barrier"
    WARP_BARRIER = "__syncwarp"
    SHUFFLE = "shuffle"
    VOTE = "vote"  # also a match or a reduction


class Storage(Enum):
    STATIC_SHARED = auto()
    DYNAMIC_SHARED = auto()
    LOCAL = auto()
    GLOBAL = auto()


@dataclass(frozen=True)
class Site:
    """What one thread does on one line."""

    places: Places
    thread: int  # its number in the block
    action: Action


@dataclass(frozen=True)
class Cell:
    storage: Storage
    array: str | None
    array_bytes: int | None
    offset: int | None  # in bytes; None where data decide it
    width: int
    element: int  # the bytes of one part of a vector


@dataclass(frozen=True, kw_only=True)
class Hazard:
    site: Site  # where its finding stands
    other: Site | None = None
    block: Dim3 = (1, 1, 1)
    block_index: Dim3 = (0, 0, 0)
    given: tuple[int, ...] = ()  # the known parameters that feed an address or a branch
    guesses: tuple[tuple[int, int], ...] = ()  # parameters that are not known, each with the value tried
    shapes: tuple[Dim3, ...] = ()  # if the block is not known: those that were tried, which all show it

    @property
    def key(self) -> object:
        """Equal for one fault, whatever its witness."""
        return type(self), self.site.places, self.other and self.other.places

    def moved(self, new_place: Callable[[Location], Location]) -> Hazard:
        def moved(site: Site) -> Site:
            return replace(site, places=tuple(map(new_place, site.places)))

        return replace(self, site=moved(self.site), other=self.other and moved(self.other))


@dataclass(frozen=True, kw_only=True)
class Race(Hazard):
    """`site` writes the cell."""

    other: Site
    cell: Cell
    write_is_first: bool  # in the order of the code
    is_within_warps: bool
    is_certain: bool  # else it also takes data that lead to both accesses
    is_in_flight: bool = False  # the earlier access is a copy that its thread has not waited for
    is_in_a_library: bool = False  # the write is in a function that its line calls
    has_many_writers: bool = False  # several threads write the cell on that line

    @property
    def key(self) -> object:
        return super().key, self.write_is_first


@dataclass(frozen=True, kw_only=True)
class Overrun(Hazard):
    cell: Cell
    end: int  # the offset after the furthest byte that any thread reaches with it


@dataclass(frozen=True, kw_only=True)
class Misaligned(Hazard):
    cell: Cell


@dataclass(frozen=True, kw_only=True)
class Wrap(Hazard):
    """`other` is the 32-bit product, and `block_index` the first block in which the index wraps."""

    other: Site
    factors: tuple[int, int] | None = None  # if the product alone overflows

    @property
    def key(self) -> object:
        return Wrap, self.other.places


@dataclass(frozen=True, kw_only=True)
class Unwritten(Hazard):
    cell: Cell
    end: int  # the offset after the unwritten bytes that follow the cell and are read with it


@dataclass(frozen=True, kw_only=True)
class Unmet(Hazard):
    """Threads that a barrier or an exchange waits for never come.

    `other` is where some go instead, unless the block lacks them.
    """

    missing: tuple[int, ...]

    @property
    def key(self) -> object:
        return Unmet, self.site.places


class Absence(Enum):
    LACKING = auto()  # the block has no such thread
    ELSEWHERE = auto()  # it has gone another way, and exits
    UNNAMED = auto()  # the mask leaves it out


@dataclass(frozen=True, kw_only=True)
class AbsentLane(Hazard):
    """A shuffle's result comes from a lane that takes no part, and is used."""

    lane: int
    absence: Absence
