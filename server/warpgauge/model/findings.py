"""What warpgauge says is wrong."""

from __future__ import annotations

from dataclasses import dataclass
from enum import Enum, StrEnum, auto

from warpgauge.model.text import Location


class Severity(StrEnum):
    ERROR = "error"
    WARNING = "warning"
    INFORMATION = "information"
    HINT = "hint"


class Code(StrEnum):
    """A kind of finding. Its check is the module of the same name in checks/findings."""

    ARGUMENT_COPY = "argument-copy"
    BAD_SETTING = "bad-setting"
    BANK_CONFLICT = "bank-conflict"
    BOUNDS_IGNORED = "bounds-ignored"
    COMPILE_ERROR = "compile-error"
    COMPILER_WARNING = "compiler-warning"
    DOUBLE_PRECISION = "double-precision"
    DYNAMIC_SHARED = "dynamic-shared"
    EMPTY_KERNEL = "empty-kernel"
    GENERIC_SHARED = "generic-shared"
    IDLE_LANES = "idle-lanes"
    LAUNCH_MAY_FAIL = "launch-may-fail"
    LAUNCH_WILL_FAIL = "launch-will-fail"
    LOCAL_ARRAY = "local-array"
    NO_KERNEL_IMAGE = "no-kernel-image"
    NOT_CHECKED = "not-checked"
    OVER_BUDGET = "over-budget"
    REGISTER_SPILL = "register-spill"
    REGRESSION = "regression"
    UNBOUNDED_STACK = "unbounded-stack"
    UNCOALESCED_ACCESS = "uncoalesced-access"
    UNKNOWN_TEXT = "unknown-text"
    VERIFY_MISMATCH = "verify-mismatch"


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
    archs: tuple[str, ...] = ()  # all that it holds for, once it is shown
    details: tuple[str, ...] = ()  # the arithmetic, the assumptions and whole names, a line each


class Loss(Enum):
    """What a bad setting costs, where a check would be worthless without it."""

    FIGURES = auto()  # the flags may not be those that the user meant, so no figure is exact
    BUDGET = auto()


@dataclass(frozen=True)
class SettingProblem:
    """Something wrong in a settings file or a compilation database."""

    location: Location
    message: str
    loss: Loss | None = None
    is_the_editors: bool = False  # in the editor's settings; `location` is then only where to show it
