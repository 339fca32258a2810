"""What a baseline holds, and how a run differs from it. File names here are relative."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from enum import StrEnum


@dataclass(frozen=True)
class Record:
    registers: int
    spill_store_bytes: int | None
    stack_bytes: int
    static_shared_bytes: int
    block: int
    occupancy: float
    defined_in: str | None = None  # the kernel's file, if that is not the file that was compiled
    # From version 2 on.
    spill_load_bytes: int | None = None
    local_bytes: int | None = None
    accuracy: str | None = None  # an Accuracy


@dataclass(frozen=True)
class Section:
    """One file on one architecture."""

    compiler: str
    kernels: Mapping[str, Record]  # by signature
    flags: tuple[str, ...] | None = None  # None: it was recorded in version 1, whose rules apply to it


Baseline = Mapping[str, Mapping[str, Section]]  # by file, then by architecture


class Change(StrEnum):
    """How a kernel differs from the baseline, in the order in which differences are listed."""

    REGRESSED = "regressed"
    IMPROVED = "improved"
    CHANGED = "changed"
    ADDED = "added"
    REMOVED = "removed"


@dataclass(frozen=True)
class Difference:
    change: Change
    file: str
    arch: str
    signature: str
    before: Record | None
    now: Record | None


@dataclass(frozen=True)
class Comparison:
    path: str  # the baseline's
    differences: tuple[Difference, ...]
    unchanged: int
    notes: tuple[str, ...]
