"""What checks can ask for beyond the figures. Each fact is empty by default, for when it cannot be found."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from enum import IntEnum

from warpgauge.model import Location, PartialDim3
from warpgauge.model.findings import SettingProblem
from warpgauge.model.messages import Message


class Guard(IntEnum):
    """What kind of condition decides whether a launch runs. A higher value makes a failure less certain."""

    PLAIN = 0
    UNSEEN = 1  # the result of a function that is defined elsewhere
    DEVICE = 2  # a property of the device


@dataclass(frozen=True)
class LaunchCall:
    """A launch as the compiler sees it. A site has one for each template instance and inlined copy."""

    location: Location
    ordinal: int  # among the launches on its line
    callees: tuple[str, ...]  # signatures of the kernel and of any functions called in its arguments
    grid: PartialDim3
    block: PartialDim3
    shared_bytes: int | None
    cluster: PartialDim3 | None = None  # None: no attribute sets it. Axes of None: not known.
    cooperative: bool = False
    on_device: bool = False
    guard: Guard = Guard.PLAIN
    caller: str | None = None  # the function that the launch was inlined into, which gave its values


@dataclass(frozen=True)
class AttributeCall:
    """A call of cudaFuncSetAttribute or a similar function. None means that a value is not known."""

    kernel: str | None  # its signature
    attribute: int | None
    value: int | None


@dataclass(frozen=True)
class HostCalls:
    launches: tuple[LaunchCall, ...] = ()
    attributes: tuple[AttributeCall, ...] = ()
    escaped: frozenset[str] = frozenset()  # signatures of functions whose address is stored or handed on
    incomplete: bool = False  # host code that did not compile was left out, and values may depend on it
    removed: tuple[Location, ...] = ()  # the lines of that code which had an error or a launch
    missing_headers: tuple[str, ...] = ()  # those that device code does not include


@dataclass(frozen=True)
class LocalUse:
    """What kernels keep in local memory, by mangled name."""

    spill_lines: Mapping[str, Mapping[Location, int]] = field(default_factory=dict)  # instruction counts
    objects: Mapping[str, Sequence[LocalObject]] = field(default_factory=dict)
    local_bytes: Mapping[str, int] = field(default_factory=dict)  # where only the machine code could tell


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
class CompileErrors:
    errors: tuple[Message, ...] = ()
    missing_includes: tuple[Message, ...] = ()  # the compile went on as if these headers were empty
    own_files: frozenset[str] = frozenset()  # the user's, as opposed to a library's
    empty_submodules: tuple[str, ...] = ()  # those where a missing header would be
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


@dataclass(frozen=True)
class DroppedCalls:
    warnings: tuple[Message, ...] = ()  # at least one of these changed a kernel
    own_files: frozenset[str] = frozenset()
