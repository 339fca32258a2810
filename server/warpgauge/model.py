"""What an analysis knows. Lines and columns count from 1, in characters; paths are absolute."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum

Dim3 = tuple[int, int, int]
PartialDim3 = tuple[int | None, int | None, int | None]
UNKNOWN_DIM3: PartialDim3 = (None, None, None)


class WarpgaugeError(Exception):
    """Something that stops the work. The message names the cause and the mend."""


class Severity(StrEnum):
    ERROR = "error"
    WARNING = "warning"
    INFORMATION = "information"
    HINT = "hint"


class Code(StrEnum):
    COMPILE_ERROR = "compile-error"
    LAUNCH_WILL_FAIL = "launch-will-fail"
    REGISTER_SPILL = "register-spill"
    LOCAL_ARRAY = "local-array"
    ARGUMENT_COPY = "argument-copy"
    BOUNDS_IGNORED = "bounds-ignored"
    REGRESSION = "regression"
    VERIFY_MISMATCH = "verify-mismatch"
    OVER_BUDGET = "over-budget"
    BAD_SETTING = "bad-setting"


class Accuracy(StrEnum):
    """How a kernel's figures relate to those of the user's own build."""

    EXACT = "exact"
    APPROXIMATE = "approximate"
    LOWER_BOUND = "lower-bound"


class LaunchCause(StrEnum):
    """Why a launch fails. The comments say what `Launch.limit` then counts."""

    EMPTY = "empty"
    THREADS = "threads"  # threads in a block, as for the next two
    LAUNCH_BOUNDS = "launch-bounds"
    REGISTERS = "registers"
    BLOCK_DIMENSION = "block-dimension"  # threads along the one dimension
    GRID_DIMENSION = "grid-dimension"  # blocks along the one dimension
    SHARED_OPT_IN = "shared-opt-in"  # dynamic bytes as things stand; a larger opt-in would mend it
    SHARED_MEMORY = "shared-memory"  # dynamic bytes after the largest opt-in
    CLUSTER_SIZE = "cluster-size"  # blocks in a cluster
    CLUSTER_GRID = "cluster-grid"
    COOPERATIVE_GRID = "cooperative-grid"  # blocks in the grid


@dataclass(frozen=True)
class Location:
    path: str
    line: int
    column: int = 1
    end_column: int | None = None  # None reaches to the end of the line


@dataclass(frozen=True)
class Related:
    location: Location
    message: str


@dataclass(frozen=True)
class Finding:
    code: Code
    severity: Severity
    location: Location
    message: str
    related: tuple[Related, ...] = ()
    kernel: str | None = None  # the mangled name of the instance that it is about
    arch: str | None = None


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


@dataclass(frozen=True)
class Verification:
    status: str  # verified, mismatch or skipped
    gpu: str
    reason: str | None = None
    launches: tuple[MeasuredLaunch, ...] = ()
    attributes: tuple[tuple[str, int, int], ...] = ()  # name, predicted, reported by the driver


@dataclass(frozen=True)
class Timing:
    """The real kernel, run at one block size."""

    block_dim: Dim3
    grid_dim: Dim3
    dynamic_shared_bytes: int
    median_us: float | None = None  # None: it did not run, and `failure` says why
    spread_us: float | None = None  # from the first quartile to the third
    runs: int = 0
    failure: str | None = None
    wrong: str | None = None  # how its output differs from the reference's, or overruns a buffer
    measured_blocks: int | None = None
    occupancy: float | None = None  # from `measured_blocks`

    @property
    def block(self) -> int:
        return self.block_dim[0] * self.block_dim[1] * self.block_dim[2]


@dataclass(frozen=True)
class Benchmark:
    kernel: Kernel
    gpu: str
    timings: tuple[Timing, ...]
    reference: Timing | None  # the size whose output the others are compared with
    notes: tuple[str, ...] = ()
    recommended_block: int | None = None

    @property
    def best(self) -> Timing | None:
        """The quickest of those that give the reference's output."""
        sound = [each for each in self.timings if each.median_us is not None and not each.wrong]
        return min(sound, key=lambda each: each.median_us or 0.0, default=None)

    @property
    def recommended(self) -> Timing | None:
        return next((each for each in self.timings if each.block == self.recommended_block), None)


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
    spill_store_bytes: int | None  # callees included; None in a binary, which does not record them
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
    caveat: str | None = None  # why the figures are not exact
    before: Kernel | None = None  # the same kernel in the version named by Report.compared_with
    verification: Verification | None = None


@dataclass(frozen=True)
class Launch:
    """One launch site of one kernel instance on one architecture. None is a value not known."""

    kernel: str
    mangled_name: str
    location: Location
    arch: str
    block_dim: PartialDim3 = UNKNOWN_DIM3
    grid_dim: PartialDim3 = UNKNOWN_DIM3
    dynamic_shared_bytes: int | None = None
    occupancy: Occupancy | None = None
    failure: str | None = None  # in a few words, why it cannot launch
    cause: LaunchCause | None = None  # set whenever `failure` is
    limit: int | None = None  # the largest value that works, where there is one

    @property
    def block(self) -> int | None:
        return _volume(self.block_dim)

    @property
    def grid(self) -> int | None:
        return _volume(self.grid_dim)

    @property
    def blocks_per_sm(self) -> int | None:
        if self.failure:
            return 0
        return self.occupancy.blocks_per_sm if self.occupancy else None


def _volume(dims: PartialDim3) -> int | None:
    x, y, z = dims
    return None if x is None or y is None or z is None else x * y * z


@dataclass(frozen=True)
class Compilation:
    """One run of the compiler, and where its flags came from."""

    path: str
    arch: str
    compiler: str
    flags: tuple[str, ...]
    flags_from: str
    arch_from: str = ""
    command: tuple[str, ...] = ()  # plain nvcc, giving the same figures
    dropped_flags: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()
    debug: bool = False
    register_cap: int | None = None  # -maxrregcount
    failed: bool = False  # there are no figures


@dataclass(frozen=True)
class Template:
    """A kernel template of which the compiler made no instance."""

    name: str
    path: str
    line: int


@dataclass(frozen=True)
class Gpu:
    """The GPU that waves are counted on."""

    name: str
    arch: str
    sm_count: int | None


@dataclass(frozen=True)
class Edit:
    """Puts `text` between two offsets of a file's text."""

    start: int
    end: int
    text: str


@dataclass(frozen=True)
class Proposal:
    """A change of one file that bears on a kernel."""

    kind: str  # current, cap, release or mend
    title: str
    path: str
    edits: tuple[Edit, ...]
    instances: tuple[Kernel, ...]  # the one that it is for, then the others that it also changes
    attribute: str | None = None  # the cap that the kernel then has
    is_sure: bool = False  # it compiles and changes no figure, so there is nothing to price


@dataclass(frozen=True)
class Price:
    """What a compile of a proposal gave."""

    proposal: Proposal
    instances: tuple[Kernel, ...] = ()  # in the proposal's order; none if it does not compile
    objection: str | None = None  # why not to apply it
    timing: Timing | None = None


@dataclass(frozen=True)
class LiveRegisters:
    """Where one kernel instance holds its registers."""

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


@dataclass(frozen=True)
class Snapshot:
    """A file to analyse, and all that the user has said about it."""

    path: str
    texts: Mapping[str, str] = field(default_factory=dict)  # by path; these stand in for the disk
    options: Mapping[str, object] = field(default_factory=dict)  # these override warpgauge.toml
    flags: tuple[str, ...] = ()  # typed on the command line, and so never filtered
    roots: tuple[str, ...] = ()  # the editor's workspace folders


@dataclass(frozen=True)
class Report:
    """What is known about one snapshot so far. The architecture that hints show comes first."""

    path: str
    compilations: tuple[Compilation, ...] = ()
    kernels: tuple[Kernel, ...] = ()
    launches: tuple[Launch, ...] = ()
    diagnostics: tuple[Finding, ...] = ()
    not_instantiated: tuple[Template, ...] = ()
    provisional: bool = False  # from a shortcut; holds only the kernels that were edited
    explained: bool = False  # launches and the findings about kernels are in
    compared_with: str | None = None
    live: tuple[LiveRegisters, ...] | None = None  # None until they are counted
    gpu: Gpu | None = None
    dependencies: frozenset[str] = frozenset()  # the project's files that the figures depend on

    @property
    def arch(self) -> str | None:
        return self.compilations[0].arch if self.compilations else None

    @property
    def failed(self) -> bool:
        return bool(self.compilations) and self.compilations[0].failed
