"""What checks can ask for beyond the figures. Each fact is empty by default, for when it cannot be found."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from enum import Enum, IntEnum, auto

from warpgauge.model import Access, Location, PartialDim3, StepFailure
from warpgauge.model.expressions import Expression, Value
from warpgauge.model.findings import SettingProblem
from warpgauge.model.hazards import Hazard
from warpgauge.model.launches import AttributeCall
from warpgauge.model.messages import Message


class LaunchForm(IntEnum):
    RUNTIME = 0  # <<<>>> and the cudaLaunch functions
    DRIVER = 1
    GRAPH_NODE = 2
    DRIVER_GRAPH_NODE = 3
    ON_DEVICE = 4
    ASSUMED = 5  # no launch, but an `assume` comment above a kernel
    PYTHON = 6  # through the driver, by a library such as PyCUDA
    OPT_IN = 7  # no launch, but a cudaFuncSetAttribute that allows a kernel this much dynamic shared memory


class Callers(Enum):
    """What is known of the way into the function from which a launch was traced."""

    FOLLOWED = auto()  # nothing in the file calls it, so all its conditions have been seen
    UNSEEN = auto()  # it is called through a pointer, or from code that was too long to follow
    OTHER_FILES = auto()  # its calls in this file have been followed, and it may have others


Values3 = tuple[Value, Value, Value]


@dataclass(frozen=True)
class TracedLaunch:
    """A launch with its values as expressions. A site has one for each way in which it is reached."""

    location: Location
    ordinal: int  # among the launches on its line
    callees: tuple[str, ...]  # signatures of the kernel and of any functions called in its arguments
    grid: Values3
    block: Values3
    shared_bytes: Value
    cluster: Values3 = (0, 0, 0)  # zeros if no attribute sets it
    cooperative: Value = 0
    form: LaunchForm = LaunchForm.RUNTIME
    conditions: tuple[Value, ...] = ()  # all of these hold when it is reached
    shared_limit: Value | None = None  # what cudaFuncSetAttribute has allowed the kernel on the way here
    precedes_its_opt_in: bool = False  # the kernel's attributes are set only later in this run
    in_loop: bool = False  # these are the values of one turn of a loop
    root: str = ""  # the function that it was traced from
    is_in_root: bool = True
    gap: str = ""  # what kept the tracer from its values, such as a work limit
    callers: Callers = Callers.FOLLOWED
    names: tuple[tuple[Expression, str], ...] = ()  # the variables that held parts of its values
    # The kernel's, where they are whole constants. They do not tell one launch of a site from another.
    arguments: tuple[int | None, ...] = field(default=(), compare=False)
    assumed: tuple[str, ...] = ()  # in Python: the `assume` values that it was worked out with
    # The calls that lead to it, the innermost of each of the user's files.
    via: frozenset[Location] = field(default=frozenset(), compare=False)

    @property
    def values(self) -> tuple[Value, ...]:
        return *self.grid, *self.block, self.shared_bytes, *self.cluster, self.cooperative


@dataclass(frozen=True)
class LaunchCall:
    """A traced launch with one choice of its values, on one architecture. None means not known."""

    location: Location
    ordinal: int
    callees: tuple[str, ...]
    grid: PartialDim3
    block: PartialDim3
    shared_bytes: int | None
    cluster: PartialDim3 | None = None  # None: no attribute sets it. Axes of None: not known.
    cooperative: bool | None = False
    form: LaunchForm = LaunchForm.RUNTIME
    caller: str | None = None  # the function whose call gave its values
    shared_limit: int | None = None  # set where the last cudaFuncSetAttribute before it is certain
    precedes_its_opt_in: bool = False
    shared_is_threads: bool = False  # its shared bytes are its number of threads, whatever that is
    grid_follows_gpu: bool = False  # its grid was computed from the number of SMs
    arguments: tuple[int | None, ...] = field(default=(), compare=False)  # as in TracedLaunch

    @property
    def on_device(self) -> bool:
        return self.form == LaunchForm.ON_DEVICE


class Reach(Enum):
    """What a line does with a kernel, itself or through the functions of other files."""

    LAUNCHES = auto()
    NAMES = auto()
    INSTANTIATES = auto()


@dataclass(frozen=True)
class Reference:
    kernel: str  # its signature
    location: Location
    reach: Reach


@dataclass(frozen=True)
class HostCalls:
    launches: tuple[TracedLaunch, ...] = ()
    attributes: tuple[AttributeCall, ...] = ()
    escaped: frozenset[str] = frozenset()  # signatures of functions whose address is stored or handed on
    with_lambdas: frozenset[str] = frozenset()  # signatures of all instances of kernels that take a lambda
    incomplete: bool = False  # host code that did not compile was left out, and values may depend on it
    removed: tuple[Location, ...] = ()  # the lines of that code which had an error or a launch
    libraries: frozenset[str] = (
        frozenset()
    )  # system headers whose launches were traced, for the user's lambdas
    opt_ins: tuple[TracedLaunch, ...] = ()
    references: tuple[Reference, ...] = ()


@dataclass(frozen=True)
class LocalUse:
    """What kernels keep in local memory, by mangled name."""

    spill_lines: Mapping[str, Mapping[Location, int]] = field(default_factory=dict)  # instruction counts
    objects: Mapping[str, Sequence[LocalObject]] = field(default_factory=dict)
    local_bytes: Mapping[str, int] = field(default_factory=dict)  # where only the machine code could tell
    spill_shares: Mapping[str, Sequence[SpillingShare]] = field(default_factory=dict)  # the worst first


@dataclass(frozen=True)
class SpillingShare:
    """A count of setmaxnreg under which a kernel spills."""

    registers: int
    instructions: int  # that spill
    place: Location | None  # of the setmaxnreg, unless this is the count at entry


class Index(IntEnum):
    """What an index depends on. A higher value is harder to make constant."""

    CONSTANT = 0
    FIXED_LOOP = 1  # the counters of loops that could be unrolled
    OPEN_LOOP = 2  # a counter whose steps or end are known only at run time
    DATA = 3


@dataclass(frozen=True)
class Indexing:
    """A load or store whose index is not a constant."""

    places: tuple[Location, ...]  # its line, then each call in the user's files that led there
    index: Index
    is_store: bool
    in_callee: bool  # in a function that is not inlined
    in_library: bool  # in a library's code that the line uses, such as the operators of __half


@dataclass(frozen=True)
class LocalObject:
    """A part of a frame, which holds arrays or a copied parameter. It is not a register spill."""

    size_bytes: int
    indexings: tuple[Indexing, ...]  # the likeliest cause first
    parameter: int | None = None  # the index of the kernel's parameter that this is a copy of
    is_written: bool = False  # the copy is changed
    passed_to: str | None = None  # a function, not inlined, that is given its address
    is_unpadded: bool = False  # the size is surely that of the largest thing in it

    @property
    def indexed_at(self) -> tuple[Location, ...]:
        return tuple(dict.fromkeys(each.places[0] for each in self.indexings if not each.in_library))


@dataclass(frozen=True)
class LocalArray:
    """A variable of the source that a run-time index keeps in local memory: an array, or what holds one."""

    name: str | None
    declared_at: Location | None
    size_bytes: int
    is_size_exact: bool  # else it is the size of the part of the frame that holds it
    indexed_at: tuple[Location, ...]  # the likeliest cause first
    index: Index
    passed_to: str | None


@dataclass(frozen=True)
class LocalArrays:
    arrays: Mapping[str, Sequence[LocalArray]] = field(default_factory=dict)  # by mangled name


@dataclass(frozen=True)
class SharedReach:
    """How far one block of a launch is certain to reach into dynamic shared memory."""

    given_bytes: int  # for a launch that gives one byte for each thread, those of a block that was tried
    reached_bytes: int  # 0 if it is used only at offsets that are not known
    is_whole: bool  # it reaches no further, whatever the parameters and the data
    element_bytes: tuple[int, ...]  # the widths of its accesses, then their strides from lane to lane
    place: Location | None  # of the furthest access


@dataclass(frozen=True)
class KernelHazard:
    hazard: Hazard
    mangled_name: str
    assumes: tuple[str, ...]  # the values that it rests on, and where each comes from


@dataclass(frozen=True)
class Hazards:
    """By mangled name."""

    found: tuple[KernelHazard, ...] = ()
    unchecked: Mapping[str, tuple[str, ...]] = field(default_factory=dict)  # what was not checked, and why
    # Of the launches that give too little dynamic shared memory.
    reaches: Mapping[tuple[str, LaunchCall], SharedReach] = field(default_factory=dict)
    unused_by: frozenset[str] = frozenset()  # launched with some, and proved to have no use for it


@dataclass(frozen=True)
class Accesses:
    accesses: tuple[Access, ...] = ()
    gaps: tuple[StepFailure, ...] = ()  # what a work limit left out


@dataclass(frozen=True)
class GenericShared:
    """The lines on which a kernel reaches shared memory through a generic address, by mangled name."""

    lines: Mapping[str, tuple[Location, ...]] = field(default_factory=dict)


@dataclass(frozen=True)
class CompileErrors:
    errors: tuple[Message, ...] = ()
    missing_includes: tuple[Message, ...] = ()  # the compile went on as if these headers were empty
    own_files: frozenset[str] = frozenset()  # the user's, as opposed to a library's
    empty_submodules: tuple[tuple[str, str], ...] = ()  # a missing header, and the one where it would be
    flags_are_the_builds: bool = False
    flags_may_be_missing: bool = False  # an error may come from a flag that we do not know of


@dataclass(frozen=True)
class SettingProblems:
    problems: tuple[SettingProblem, ...] = ()


@dataclass(frozen=True)
class PtxasRemarks:
    """The warnings and notes of ptxas, by mangled name."""

    remarks: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    using_setmaxnreg: frozenset[str] = frozenset()
    places: Mapping[tuple[str, str], Location] = field(default_factory=dict)  # by mangled name and remark


@dataclass(frozen=True)
class FrontEndWarnings:
    """cicc's warnings that affect the figures or on speed, other than `DroppedCalls`."""

    warnings: tuple[Message, ...] = ()
    own_files: frozenset[str] = frozenset()


@dataclass(frozen=True)
class StackLimit:
    is_raised: bool = False  # somewhere in the project
    most_bytes: int | None = None  # the largest that it is raised to, if each is a known constant


@dataclass(frozen=True)
class DroppedCalls:
    warnings: tuple[Message, ...] = ()  # at least one of these changed a kernel
    own_files: frozenset[str] = frozenset()


@dataclass(frozen=True)
class Widenings:
    """The user's lines on which a kernel whose data are not doubles makes one, by mangled name."""

    lines: Mapping[str, tuple[Location, ...]] = field(default_factory=dict)
    rounding: frozenset[Location] = frozenset()  # the lines on which a double becomes an integer
