"""What warpgauge says is wrong."""

from __future__ import annotations

from dataclasses import dataclass
from enum import StrEnum

from warpgauge.model.text import Location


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
