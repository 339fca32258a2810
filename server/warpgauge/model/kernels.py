"""Kernels and their figures."""

from __future__ import annotations

from dataclasses import dataclass, replace
from enum import StrEnum

from warpgauge.model.caveats import Accuracy, Caveat

Dim3 = tuple[int, int, int]


@dataclass(frozen=True)
class Occupancy:
    """One block size on one architecture."""

    block: int
    blocks_per_sm: int  # 0: cannot launch
    warps_per_sm: int
    occupancy: float
    limited_by: tuple[str, ...]
    allocated_registers: int
    max_block: int


@dataclass(frozen=True)
class Bounds:
    """What a kernel's attributes ask of the compiler and of its launches."""

    max_threads: int | None = None
    min_blocks: int | None = None
    max_registers: int | None = None
    required_block: Dim3 | None = None
    cluster: Dim3 | None = None
    max_cluster_blocks: int | None = None
    needs_cluster: bool = False


@dataclass(frozen=True)
class CalleeSpill:
    name: str
    store_bytes: int
    load_bytes: int


@dataclass(frozen=True)
class MeasuredLaunch:
    block: int
    predicted_blocks: int
    measured_blocks: int
    dynamic_shared_bytes: int = 0


class Verdict(StrEnum):
    VERIFIED = "verified"
    MISMATCH = "mismatch"
    SKIPPED = "skipped"


@dataclass(frozen=True)
class Verification:
    status: Verdict
    gpu: str
    reason: str | None = None
    launches: tuple[MeasuredLaunch, ...] = ()
    attributes: tuple[tuple[str, int, int], ...] = ()  # name, predicted, reported by the driver


@dataclass(frozen=True)
class Kernel:
    """One instance of a kernel on one architecture."""

    name: str
    mangled_name: str
    signature: str  # demangled, with parameters: tells overloads apart and is stable between runs
    path: str
    line: int | None  # None in a binary without line information
    arch: str
    registers: int
    allocated_registers: int
    stack_bytes: int
    spill_store_bytes: int | None  # callees included; None where a binary does not show them
    spill_load_bytes: int | None
    static_shared_bytes: int
    constant_bytes: int | None
    barriers: int | None
    max_block: int
    recommended: Occupancy
    bounds: Bounds = Bounds()
    callee_spills: tuple[CalleeSpill, ...] = ()
    uses_dynamic_shared: bool = False
    launches_kernels: bool = False
    accuracy: Accuracy = Accuracy.EXACT
    caveat: str | None = None  # the last of `caveats`, in words
    before: Kernel | None = None  # the same kernel in the version named by Report.compared_with
    verification: Verification | None = None
    caveats: tuple[Caveat, ...] = ()
    # The code's own variables in local memory, with callees: no spills, and no frame of printf or math.
    local_bytes: int | None = None

    def with_caveats(self, *added: Caveat) -> Kernel:
        """A copy with more caveats. The last caveat decides the accuracy and is the one shown."""
        if not added:
            return self
        return replace(self, accuracy=added[-1].accuracy, caveat=str(added[-1]), caveats=self.caveats + added)


@dataclass(frozen=True)
class Template:
    """A kernel template of which the compiler made no instance."""

    name: str
    path: str
    line: int


@dataclass(frozen=True)
class Gpu:
    """The GPU whose number of SMs is used to count a launch's waves."""

    name: str
    arch: str
    sm_count: int | None
