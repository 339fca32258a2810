"""Kernels and their figures."""

from __future__ import annotations

import re
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from enum import StrEnum
from typing import ClassVar

from warpgauge.model.caveats import Accuracy, Caveat, CaveatKind

Dim3 = tuple[int, int, int]
# The reasons why the present code may not make a variant that Triton's cache has.
OUTDATED = {
    CaveatKind.STALE_VARIANT,
    CaveatKind.UNDATED_VARIANT,
    CaveatKind.UNUSED_VARIANT,
    CaveatKind.BORROWED_VARIANT,
}


def portable(signature: str) -> str:
    """The same on each target. CUB and Thrust put the list of targets into their namespaces."""
    return re.sub(r"(?<=_SM)(?:_\d+)+", "", signature)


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
class StackLevel:
    name: str
    frame_bytes: int
    is_recursive: bool
    is_indirect: bool  # a virtual call or a function pointer can reach it


@dataclass(frozen=True)
class CallStack:
    """The callees of a kernel that recurses or calls through pointers."""

    DEFAULT_BYTES: ClassVar[int] = 1024  # cudaLimitStackSize

    levels: tuple[StackLevel, ...]  # the recursive first, then the largest
    most_bytes: int | None  # of the deepest chain of calls, where the code's constants decide that
    has_unknown_callee: bool = False

    @property
    def is_unbounded(self) -> bool:
        """As the compiler and the driver see it, which do not work out the depth of a recursion."""
        return self.has_unknown_callee or any(each.is_recursive for each in self.levels)


class GridSync(StrEnum):
    """When a kernel makes a grid-wide call that needs a cooperative launch."""

    ALWAYS = "always"
    UNDER_A_CONDITION = "under-a-condition"
    NOT_KNOWN = "not-known"  # the kernel is too long to follow


@dataclass(frozen=True)
class RegisterRequests:
    """The counts that each warpgroup of a one-dimensional block can ask for with setmaxnreg, ascending."""

    by_warpgroup: tuple[tuple[int, ...], ...]
    is_searched: bool = True  # else the kernel was too long, and each warpgroup has all its counts

    @property
    def shares(self) -> tuple[int, ...]:
        return tuple(sorted({count for counts in self.by_warpgroup for count in counts}))


@dataclass(frozen=True)
class TensorMemory:
    """What a block takes with tcgen05.alloc."""

    columns: int  # the most that it holds at once
    is_exact: bool  # else it may hold more
    keeps_permit: bool  # it has no tcgen05.relinquish_alloc_permit


@dataclass(frozen=True)
class CodeTraits:
    """Counted in a kernel's PTX as written, for a gate to tell when they change."""

    double_instructions: int
    vector_load_bytes: int  # of global memory, for one thread
    scalar_load_bytes: int


class Body(StrEnum):
    """What a kernel's code does."""

    WORKS = "works"
    IDLE = "idle"  # at most it prints, or checks its arguments
    TRAPS = "traps"


@dataclass(frozen=True)
class Emptiness:
    """A kernel's body is compiled out for this target, or only traps."""

    has_body_on: str | None = None  # a target for which it is not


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
class TritonVariant:
    """One entry of Triton's cache."""

    warps: int
    stages: int
    shared_bytes: int  # all of it is dynamic
    entry: str  # its folder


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
    traits: CodeTraits | None = None  # None for machine code without PTX
    reserved_stack_bytes: int = 0  # what the driver gives a thread: with callees, unless they recurse
    call_stack: CallStack | None = None
    grid_sync: GridSync | None = None
    register_requests: RegisterRequests | None = None  # None also where ptxas ignores setmaxnreg
    role_instructions: frozenset[str] = frozenset()  # which of setmaxnreg, wgmma and tcgen05 its PTX has
    tensor_memory: TensorMemory | None = None
    body: Body = Body.WORKS
    emptiness: Emptiness | None = None  # then it has no occupancy
    # The kernels of one binary may differ in these two.
    code: str = ""  # the code that runs
    held_codes: tuple[str, ...] = ()  # all that it has, where none runs
    short_name: str = ""  # where `name` is long
    unit: int = 0  # which text of a Python file it is from; two may have kernels of one name
    assumed: tuple[str, ...] = ()  # what its text takes from `assume` comments
    triton: TritonVariant | None = None
    # What the search for hazards has left out, and why. Files that include it may launch it differently.
    hazards_not_checked: tuple[str, ...] | None = field(default=None, compare=False)
    links_callees: bool = False  # they are compiled apart, so its cap does not lower their registers

    @property
    def label(self) -> str:
        """Its name in messages and tables."""
        return self.short_name or self.name

    @property
    def portable_signature(self) -> str:
        return portable(self.signature)

    @property
    def identity(self) -> tuple[object, ...]:
        """The same on each card, and after an edit."""
        variant = (self.triton.warps, self.triton.stages) if self.triton else self.unit
        return self.path, self.portable_signature, variant

    @property
    def key(self) -> tuple[str, str, int]:
        """Unique in a report."""
        return self.mangled_name, self.arch, self.unit

    @property
    def is_outdated(self) -> bool:
        """It is a variant from Triton's cache that the present code may not make."""
        return any(each.kind in OUTDATED for each in self.caveats)

    @property
    def fixes_block(self) -> bool:
        """Its code is written for one block size, so no other may be recommended."""
        return bool(self.bounds.required_block or self.role_instructions or self.triton)

    @property
    def stack_unbounded(self) -> bool:
        return bool(self.call_stack and self.call_stack.is_unbounded)

    @property
    def may_overflow_stack(self) -> bool:
        """Unless the program raises the limit."""
        most = self.call_stack.most_bytes if self.call_stack else 0
        given = max(CallStack.DEFAULT_BYTES, self.reserved_stack_bytes)
        return self.stack_unbounded and (most is None or most > given)

    def with_caveats(self, *added: Caveat) -> Kernel:
        """A copy with more caveats. The last caveat decides the accuracy and is the one shown."""
        if not added:
            return self
        return replace(self, accuracy=added[-1].accuracy, caveat=str(added[-1]), caveats=self.caveats + added)


def most_demanding(instances: Iterable[Kernel]) -> Kernel:
    """The instance with the most spills, then the most registers. The hover describes this instance."""
    return max(instances, key=lambda each: (each.spill_store_bytes or 0, each.registers))


@dataclass(frozen=True)
class Template:
    """A kernel template of which the compiler made no instance."""

    name: str
    path: str
    line: int
    awaits_run: bool = False  # it is Triton's, which compiles it when it first runs
    lacks: str = "no figures before its first run"  # then, what is shown in place of figures


@dataclass(frozen=True)
class Preview:
    """Instances of a template that the build does not make. They are shown, and never checked or stored."""

    template: Template
    kernels: tuple[Kernel, ...]
    failures: tuple[tuple[str, str], ...] = ()  # an instance that does not compile, and why
    has_defaults: bool = False  # else a comment names the instances


@dataclass(frozen=True)
class Gpu:
    """The GPU whose number of SMs is used to count a launch's waves."""

    name: str
    arch: str
    sm_count: int | None
    memory_gib: int | None = field(default=None, compare=False)  # of the largest model of that name
