"""What a baseline holds, and how a run differs from it. File names here are relative."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Annotated

from warpgauge.model.kernels import CodeTraits
from warpgauge.model.validation import Fraction, Within

_Count = Annotated[int, Within(0, 2**63 - 1)]


@dataclass(frozen=True)
class Profile:
    """What shows that a kernel has become slower, though its figures are the same."""

    traits: CodeTraits
    # For each space and operation, such as "global load": each line's ratio or None, the worst first.
    ratios: tuple[tuple[str, tuple[float | None, ...]], ...] = ()
    block_is_guessed: bool = False


class SlowdownKind(StrEnum):
    DOUBLE_ARITHMETIC = "double-arithmetic"
    LOST_VECTOR_LOADS = "lost-vector-loads"
    WORSE_ACCESS = "worse-access"


@dataclass(frozen=True)
class Slowdown:
    kind: SlowdownKind
    before: float  # instructions, bytes in vector loads, or a ratio
    now: float
    access: str | None = None  # its space and operation
    is_guessed: bool = False  # it rests on a guessed block shape, and so never fails


@dataclass(frozen=True)
class Record:
    """The fields with a default may be absent from a file, as the later ones are from one of version 1."""

    registers: _Count
    spill_store_bytes: _Count | None
    stack_bytes: _Count
    static_shared_bytes: _Count
    block: _Count
    occupancy: Fraction
    defined_in: str | None = None  # the kernel's file, if that is not the file that was compiled
    # Here and above, None stands for what is not known.
    spill_load_bytes: _Count | None = None
    local_bytes: _Count | None = None
    accuracy: str | None = None  # an Accuracy
    profile: Profile | None = field(default=None, compare=False)
    occupancy_is_upper_bound: bool = field(default=False, compare=False)
    is_empty: bool | None = field(default=False, compare=False)  # its code does no work


@dataclass(frozen=True)
class Section:
    """One file on one architecture."""

    compiler: str
    kernels: Mapping[str, Record]  # by signature
    flags: tuple[str, ...] | None = None  # None if they were not recorded
    code: str | None = None  # such as sm_90a; None if it was not recorded
    gpu: str | None = None  # the card that was named for it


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
    slowdowns: tuple[Slowdown, ...] = ()
    speedups: tuple[Slowdown, ...] = ()  # the slowdowns that undoing the change would be
    limited_by: tuple[str, ...] = ()  # what limits the occupancy now


@dataclass(frozen=True)
class Comparison:
    path: str  # the baseline's
    differences: tuple[Difference, ...]
    unchanged: int
    notes: tuple[str, ...]
    not_compared: tuple[str, ...] = ()  # each file with records that this run has no figures for, in words
    ref: str | None = None  # the commit that stood for a baseline; then `path` is its repository


def record_json(record: Record) -> dict[str, object]:
    """As a baseline file and the output of `check` both have it."""
    profile = record.profile and {
        **vars(record.profile.traits),
        "ratios": dict(record.profile.ratios),
        "block_is_guessed": record.profile.block_is_guessed,
    }
    return {**vars(record), "profile": profile}
