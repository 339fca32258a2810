"""What warpgauge says is wrong."""

from __future__ import annotations

import re
from dataclasses import dataclass, replace
from enum import Enum, StrEnum, auto

from warpgauge.model.text import Location

LONGEST_MESSAGE = 160
_SENTENCE_END = re.compile(r'(?<=[.?]) (?=[A-Z`])(?=[^"]*(?:"[^"]*"[^"]*)*$)')  # not within a quotation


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
    DIVERGENT_SYNC = "divergent-sync"
    DOUBLE_PRECISION = "double-precision"
    DYNAMIC_SHARED = "dynamic-shared"
    EMPTY_KERNEL = "empty-kernel"
    GENERIC_SHARED = "generic-shared"
    IDLE_LANES = "idle-lanes"
    INDEX_OVERFLOW = "index-overflow"
    LAUNCH_MAY_FAIL = "launch-may-fail"
    LAUNCH_WILL_FAIL = "launch-will-fail"
    LOCAL_ARRAY = "local-array"
    MISALIGNED_ACCESS = "misaligned-access"
    NO_KERNEL_IMAGE = "no-kernel-image"
    NOT_CHECKED = "not-checked"
    OUT_OF_BOUNDS = "out-of-bounds"
    OVER_BUDGET = "over-budget"
    REGISTER_SPILL = "register-spill"
    REGRESSION = "regression"
    SHARED_RACE = "shared-race"
    UNBOUNDED_STACK = "unbounded-stack"
    UNCOALESCED_ACCESS = "uncoalesced-access"
    UNINITIALIZED_SHARED = "uninitialized-shared"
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

    @property
    def text(self) -> str:
        return "\n".join((self.message, *self.details))

    def uncut(self) -> Finding:
        """For where a long line is no harm: with the whole of a message that was cut short."""
        start = self.message.removesuffix("…")
        whole = next(
            (each for each in self.details if start != self.message and each.startswith(start)), None
        )
        if not whole:
            return self
        return replace(self, message=whole, details=tuple(each for each in self.details if each != whole))

    def saying(self, message: str) -> Finding:
        """With this message. What a long name or a compiler's words leave no room for goes to the details."""
        line, *moved = message.split("\n")
        sentences = _SENTENCE_END.split(line)
        while sentences[1:] and len(" ".join(sentences)) > LONGEST_MESSAGE:
            moved.insert(0, sentences.pop())
        if len(line := " ".join(sentences)) > LONGEST_MESSAGE:
            moved.insert(0, line)
            line = f"{line[: LONGEST_MESSAGE - 1]}…"
        return replace(self, message=line, details=(*filter(str.strip, moved), *self.details))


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
