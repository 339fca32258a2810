"""What goes into an analysis, and what comes out."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from enum import Enum, IntEnum, StrEnum, auto
from functools import cached_property

from warpgauge.model.accesses import Access
from warpgauge.model.caveats import Caveat
from warpgauge.model.embedded import Embedded, Library
from warpgauge.model.findings import Finding
from warpgauge.model.kernels import Gpu, Kernel, Preview, Template
from warpgauge.model.launches import Launch, Use
from warpgauge.model.machine_code import LiveRegisters
from warpgauge.model.messages import RefusedKernel
from warpgauge.model.text import Location


class FlagOrigin(StrEnum):
    DATABASE = "compile_commands.json"
    CONFIGURED = "warpgauge configure"
    LEFT_BEHIND = "the build folder"
    SCRIPTS = "build scripts"
    COMPILE_FLAGS = "compile_flags.txt"
    CLANGD = ".clangd"
    SETTINGS_FILE = "warpgauge.toml"
    EDITOR = "settings"
    COMMAND_LINE = "command line"
    PREPENDED = "NVCC_PREPEND_FLAGS"
    APPENDED = "NVCC_APPEND_FLAGS"
    GUESSED = "guessed"
    BINARY = "the binary"
    PYTHON = "the Python code"
    TRITON = "Triton's cache"


def origins_in_words(origins: Iterable[FlagOrigin]) -> str:
    return " + ".join(origins) or "defaults"


class ArchOrigin(StrEnum):
    CHOSEN = "chosen"
    BUILD = "the build's"
    BUILD_AND_GPU = "the build's, and this GPU's"
    BUILD_NEWEST = "the build's newest"
    GPU = "this GPU's"
    DEFAULT = "the default"
    COMPATIBLE = "this GPU's, from the build's code"
    JUST_IN_TIME = "from the build's PTX, for this GPU"
    NEAREST = "the nearest to the build's"
    BINARY = "as built"
    PTX_TARGET = "from its .target"


class EarlierVersion(StrEnum):
    LAST_COMMIT = "the last commit"
    AS_OPENED = "the file was opened"


class Stage(IntEnum):
    """How much a report knows. Each stage has all that the ones before it have."""

    PROVISIONAL = auto()  # early figures, for only the kernels that were edited
    FIGURES = auto()  # confirmed figures or compile errors, for the architecture that hints show
    LAUNCHES = auto()  # its launches, and the findings about its kernels
    HAZARDS = auto()  # its races, overruns and the like
    ACCESSES = auto()  # its memory accesses, and their findings
    COMPLETE = auto()  # the same for every other architecture


class Step(StrEnum):
    """A part of the analysis that can fail. Only ANALYSIS, which is all of it, loses the figures."""

    LAUNCHES = "finding launches"
    LOCAL_MEMORY = "finding the causes of local memory"
    HAZARDS = "looking for races and overruns"
    ACCESSES = "predicting memory accesses"
    EMPTY_KERNELS = "looking for a kernel's body on other targets"
    CARDS = "checking other cards"
    PREVIEWS = "compiling templates that have no instance"
    CHECKS = "running the checks"
    CHANGES = "comparing with the earlier version"
    LIVE_REGISTERS = "counting live registers"
    VERIFICATION = "verifying on the GPU"
    PREPARATION = "preparing for the next edit"
    BROKEN_HOST_CODE = "reading host code that does not compile"
    LAUNCH_VALUES = "following the values of a launch"
    SIMULATION = "simulating a kernel"
    LINKING = "compiling the files that define callees"
    PYTHON = "reading the Python code"
    ANALYSIS = "analysing the file"


@dataclass(frozen=True)
class StepFailure:
    step: Step
    cause: str
    is_internal: bool  # a bug in warpgauge, not something about the code or the machine
    location: Location | None = None  # the first line that it affects, if the step knows that

    @property
    def is_work_limit(self) -> bool:
        """Then another attempt would give the same."""
        return self.step in (Step.LAUNCH_VALUES, Step.SIMULATION)


@dataclass(frozen=True)
class FlagLine:
    """A line of a build script, and the flags that it gave."""

    location: Location
    flags: tuple[str, ...]


@dataclass(frozen=True)
class MissingCode:
    """A program holds no code that an architecture can run."""

    is_sure: bool = True  # else the build may have targets that were not seen
    has_figures: bool = False  # the file was compiled for it all the same
    kernels: tuple[Kernel, ...] = ()  # those that lack code; their figures may be another target's


@dataclass(frozen=True)
class Compilation:
    """One run of the compiler, and where its flags came from."""

    path: str
    arch: str
    compiler: str
    flags: tuple[str, ...]
    flags_from: str  # `flag_origins`, in words
    arch_from: str = ""  # an ArchOrigin
    command: tuple[str, ...] = ()  # a plain nvcc command that gives the same figures
    dropped_flags: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()
    debug: bool = False
    register_cap: int | None = None  # -maxrregcount
    failed: bool = False  # there are no figures
    flag_origins: tuple[FlagOrigin, ...] = ()
    flag_lines: tuple[FlagLine, ...] = ()
    build_scripts: tuple[str, ...] = ()  # those that the build read to give these flags
    caveats: tuple[Caveat, ...] = ()  # those of all its kernels, known even if it failed
    is_prebuilt: bool = False  # read from PTX or a binary, so its source and its register caps are not known
    refused: tuple[RefusedKernel, ...] = ()  # they are not among the kernels
    compiler_name: str = "nvcc"
    library: Library | None = None  # the one that compiles this text when the program runs
    units: tuple[int, ...] = (0,)  # those of its kernels
    code: str = ""  # the code that a GPU of `arch` runs, such as sm_80, sm_90a or compute_80
    built: tuple[str, ...] = ()  # all the code that the build makes, or the binary holds
    gpus: tuple[str, ...] = ()  # the GPUs of `arch` that the user has named
    missing_code: MissingCode | None = None

    @property
    def has_no_code(self) -> bool:
        """Then it has no kernels."""
        return bool(self.missing_code) and not self.code

    def made(self, kernel: Kernel) -> bool:
        return kernel.arch == self.arch and kernel.unit in self.units


class Consent(Enum):
    """Where the project's build may be run."""

    NONE = auto()  # only stored answers serve
    SANDBOX = auto()
    IMPLIED = auto()  # by a command or a call: in the sandbox, and with `trusted` also where there is none
    ANYWHERE = auto()


@dataclass(frozen=True)
class Snapshot:
    """A file to analyse, and all that the user has said about it."""

    path: str
    texts: Mapping[str, str] = field(default_factory=dict)  # by path; used in place of the disk
    options: Mapping[str, object] = field(default_factory=dict)  # these override warpgauge.toml
    flags: tuple[str, ...] = ()  # typed on the command line, and so never filtered
    roots: tuple[str, ...] = ()  # the editor's workspace folders
    only: Callable[[Kernel], bool] | None = None  # the kernels to report and check, if not all
    embedded: Embedded | None = None  # the one text of the file to analyse; `texts` then has its views
    consent: Consent = Consent.IMPLIED
    is_patient: bool = False  # waits for a slow build, though a nearer one could give marked figures
    unusable_options: tuple[str, ...] = ()  # what is wrong with the editor's settings that affect figures
    prefers_build: bool = False  # to a database, as the headers in its build folder are another version's
    copied_under: str = ""  # for a commit's tree: its paths are this, followed by those of the user's tree
    on_unasked: Callable[[str], None] | None = None  # called with each file whose build would have to be run
    open_files: frozenset[str] = frozenset()  # in the editor; a header is compiled through one of these first
    lists_previews: bool = False  # among the report's kernels, for a command that looks into one kernel

    @property
    def working_folder(self) -> str:
        """Where the relative paths of the command line start."""
        return self.copied_under + os.getcwd()


@dataclass(frozen=True)
class FailingCard:
    kernel: tuple[object, ...]  # its `identity`
    card: str
    reason: str


@dataclass(frozen=True)
class Report:
    """What is known about one snapshot so far. The architecture that hints show comes first."""

    path: str
    compilations: tuple[Compilation, ...] = ()
    kernels: tuple[Kernel, ...] = ()
    launches: tuple[Launch, ...] = ()
    diagnostics: tuple[Finding, ...] = ()
    not_instantiated: tuple[Template, ...] = ()
    stage: Stage = Stage.FIGURES
    compared_with: EarlierVersion | None = None
    live: tuple[LiveRegisters, ...] | None = None  # None until they are counted
    failing_cards: tuple[FailingCard, ...] | None = None  # for an editor; None until they are known
    gpu: Gpu | None = None
    dependencies: frozenset[str] = frozenset()  # the project's files that the figures depend on
    failures: tuple[StepFailure, ...] = ()
    may_launch: bool = False  # the text may hold launches, which are known at the stage LAUNCHES
    accesses: tuple[Access, ...] = ()
    previews: tuple[Preview, ...] = ()  # of templates in `not_instantiated`
    preview_accesses: tuple[Access, ...] = ()  # for an editor's hints; no check reads them
    uses: tuple[Use, ...] = ()  # this file's, of the kernels of other files

    @property
    def arch(self) -> str | None:
        return self.compilations[0].arch if self.compilations else None

    def listing_previews(self) -> Report:
        """A copy whose kernels include the previewed instances. It is not for checks or baselines."""
        previewed = (kernel for preview in self.previews for kernel in preview.kernels)
        return replace(self, kernels=(*self.kernels, *previewed))

    def compilation_of(self, kernel: Kernel) -> Compilation:
        return next(each for each in self.compilations if each.made(kernel))

    def launches_of(self, kernel: Kernel) -> Sequence[Launch]:
        return self._launches_by_kernel.get(kernel.key, ())

    def kernels_of(self, launches: Iterable[Launch | Use]) -> list[Kernel]:
        keys = dict.fromkeys(launch.kernel_key for launch in launches)
        return [self._kernels_by_key[key] for key in keys if key in self._kernels_by_key]

    @cached_property
    def _launches_by_kernel(self) -> dict[object, list[Launch]]:
        grouped: dict[object, list[Launch]] = {}
        for launch in self.launches:
            grouped.setdefault(launch.kernel_key, []).append(launch)
        return grouped

    @cached_property
    def _kernels_by_key(self) -> dict[object, Kernel]:
        return {kernel.key: kernel for kernel in self.kernels}

    def __getstate__(self) -> dict[str, object]:
        """Leaves the indexes out of a pickle."""
        return {field.name: getattr(self, field.name) for field in fields(self)}

    @property
    def failed(self) -> bool:
        return bool(self.compilations) and self.compilations[0].failed
