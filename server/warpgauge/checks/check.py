"""The interface of a check: what it is given, when it runs and what it returns."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from enum import Enum, auto
from functools import cached_property
from typing import TypeVar, cast

from warpgauge.model import Code, Compilation, Finding, Kernel, Location, Proposal, Related, Report, Severity
from warpgauge.model.findings import LONGEST_MESSAGE
from warpgauge.settings import Settings

Fact = TypeVar("Fact")
TextOf = Callable[[str], str]  # a file's text by its path, unsaved edits included


class Phase(Enum):
    """When a check runs. In each phase it runs once for each architecture."""

    COMPILED = auto()  # as soon as the compiler has finished, even if it failed
    EXPLAINED = auto()  # after the figures have been shown, so the facts may be slow to find
    SIMULATED = auto()  # after those findings have been shown too, with the hazards
    PREDICTED = auto()  # after those, when the report has its accesses
    REPORTED = auto()  # on every later report; the check gets no facts, and must be quick
    CONCLUDED = auto()  # like REPORTED, but last, on early reports too, and only for the first architecture


@dataclass(frozen=True)
class Subject:
    """What a check looks at: one file on one architecture."""

    report: Report
    compilation: Compilation
    settings: Settings
    text_of: TextOf
    facts: Mapping[type, object] = field(default_factory=dict)

    @cached_property
    def kernels(self) -> list[Kernel]:
        return [kernel for kernel in self.report.kernels if self.compilation.made(kernel)]

    def fact(self, kind: type[Fact]) -> Fact:
        """The fact of this type, which the check must list in `needs`."""
        return cast(Fact, self.facts[kind])


# Given a finding and its kernel, the edits that would fix it. Nothing is compiled for this.
Fixes = Callable[[Finding, Kernel, Report, TextOf], Iterable[Proposal]]


@dataclass(frozen=True)
class Check:
    code: Code
    severity: Severity  # unless the settings give another
    summary: str  # for the manual's table and for SARIF
    run: Callable[[Subject], Iterable[Finding]]
    needs: tuple[type, ...] = ()
    fixes: Fixes | None = None
    phase: Phase = Phase.EXPLAINED
    replaces: Code | None = None  # a finding of this code in the same place is merged into this check's
    one_per_place: bool = True  # if False, each different message in a place is shown

    def finding(
        self,
        place: Location,
        message: str,
        kernel: Kernel | None = None,
        related: Iterable[Related] = (),
        details: Iterable[str] = (),
    ) -> Finding:
        """`message` says what is wrong, then what to do. Empty details are left out."""
        about = (kernel.mangled_name, kernel.arch) if kernel else (None, None)
        lines = list(filter(None, details))
        if kernel:
            named = f"`{kernel.label}`"
            is_crowded = len(message) > LONGEST_MESSAGE and "<" in kernel.label and named in message
            if is_crowded:  # the advice is worth more than the template's arguments
                message = message.replace(named, f"`{kernel.label.partition('<')[0]}<…>`")
            if is_crowded or kernel.short_name:
                lines.append(f"Instance: {kernel.name}")
        finding = Finding(self.code, self.severity, place, "", tuple(related), *about)
        return replace(finding, details=tuple(lines)).saying(message)
