"""Changes that warpgauge offers, and what a compile of each gave."""

from __future__ import annotations

from dataclasses import dataclass
from enum import StrEnum

from warpgauge.model.accesses import Access
from warpgauge.model.findings import Finding
from warpgauge.model.kernels import Kernel
from warpgauge.model.launches import Launch
from warpgauge.model.text import Edit
from warpgauge.model.timings import Timing


class ProposalKind(StrEnum):
    CURRENT = "current"  # the kernel as it is
    CAP = "cap"  # fewer registers, for higher occupancy
    RELEASE = "release"  # more registers, for fewer spills
    FIX = "fix"


@dataclass(frozen=True)
class Proposal:
    """An edit of one file that affects a kernel."""

    kind: ProposalKind
    title: str
    path: str
    edits: tuple[Edit, ...]
    instances: tuple[Kernel, ...]  # the instance that it is meant for, then the others that it changes
    attribute: str | None = None  # the cap that the kernel then has
    finding: Finding | None = None  # the one that it answers
    conflicts: tuple[Access, ...] = ()  # the bank conflicts that it must remove
    arrays: tuple[tuple[str, int], ...] = ()  # those to find a padding for, each with a line that uses it


@dataclass(frozen=True)
class MeasuredOption:
    """What the pipeline gave for the text with a proposal's edits."""

    proposal: Proposal
    instances: tuple[Kernel, ...] = ()  # in the proposal's order; none if it does not compile
    objection: str | None = None  # why not to apply it
    timing: Timing | None = None
    launches: tuple[Launch, ...] = ()
    chosen_for: Proposal | None = None  # the one that was offered, if a search chose this in its place
