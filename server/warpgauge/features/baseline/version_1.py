"""Which failures count against a baseline of version 1.

Such a file does not record what the release that wrote it could see, and later releases see more. So a
failure counts only if it can be put down to a change, or that release would have failed too. The constants
describe that release, and never grow: whatever is learnt later falls outside them.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from warpgauge.checks.check import TextOf
from warpgauge.checks.findings.over_budget import is_about
from warpgauge.model import ArchOrigin, CaveatKind, Code, Compilation, Finding, FlagOrigin, Kernel, Report
from warpgauge.model.baselines import Record, Section
from warpgauge.occupancy.architectures import base_arch
from warpgauge.occupancy.working_size import working_size

_ORIGINS = {
    *(FlagOrigin.DATABASE, FlagOrigin.COMPILE_FLAGS, FlagOrigin.CLANGD, FlagOrigin.SETTINGS_FILE),
    *(FlagOrigin.EDITOR, FlagOrigin.COMMAND_LINE, FlagOrigin.GUESSED, FlagOrigin.BINARY),
}
_FLAGS = re.compile(
    r"-[DUIO].*|-(?:isystem|iquote|idirafter|include|std|rdc|maxrregcount|ftz|prec-div|prec-sqrt|fmad|ccbin"
    r"|default-stream|dopt|diag-suppress|Xcudafe=--diag_\w+)=.*"
    r"|-(?:G|use_fast_math|extended-lambda|expt-relaxed-constexpr|restrict|extra-device-vectorization)"
    r"|-Xcompiler=-(?:O\w*|std=.*|pthread|fPI[CE]|fpi[ce]|fopenmp|fvisibility.*|f(?:no-)?(?:rtti|exceptions))"
    r"|-Xptxas=--?(?:O\d|maxrregcount=\d+|dlcm=\w+|warn[\w-]+)",
    re.DOTALL,
)
_CODES = {
    *(Code.ARGUMENT_COPY, Code.BAD_SETTING, Code.BOUNDS_IGNORED, Code.COMPILE_ERROR, Code.LAUNCH_WILL_FAIL),
    *(Code.LOCAL_ARRAY, Code.OVER_BUDGET, Code.REGISTER_SPILL, Code.REGRESSION),
}
_NOT_ALWAYS_GUESSED = "-expt-relaxed-constexpr"
_WITH_OTHER_LIMITS = "sm_103"
_RECORDED_LIMITS = {
    "max_registers": "registers",
    "max_spill_bytes": "spill_store_bytes",
    "max_stack_bytes": "stack_bytes",
    "max_shared_bytes": "static_shared_bytes",
}


@dataclass(frozen=True)
class Attribution:
    """For one file."""

    report: Report
    sections: Mapping[str, Section]
    budgets: Sequence[Mapping[str, Any]]
    text_of: TextOf
    find_edits: Callable[[], bool | None]  # slow, so called only for a failure

    @cached_property
    def _is_edited(self) -> bool | None:
        return self.find_edits()

    def counts_regression(self, kernel: Kernel, before: Record | None) -> bool:
        if self._compiled_alike(kernel.arch) and not (before and _has_figures_of(kernel, before)):
            return True
        return self._counts_launches(kernel.arch, kernel, before)

    def counts_error(self, finding: Finding) -> bool:
        arch = finding.arch or self.report.arch or ""
        kernel = next(
            (k for k in self.report.kernels if (k.mangled_name, k.arch) == (finding.kernel, arch)), None
        )
        before = (
            self.sections[arch].kernels.get(kernel.signature) if kernel and arch in self.sections else None
        )
        if finding.code not in _CODES:
            return bool(self._is_edited)
        if finding.code == Code.OVER_BUDGET and kernel:
            return bool(before and self._was_over_budget(kernel, before)) or self.counts_regression(
                kernel, before
            )
        if finding.code == Code.LAUNCH_WILL_FAIL:
            return (
                self.counts_regression(kernel, before) if kernel else self._counts_launches(arch, None, None)
            )
        return self._compiled_alike(arch) or bool(self._is_edited)

    def _counts_launches(self, arch: str, kernel: Kernel | None, before: Record | None) -> bool:
        """For what a kernel's figures cannot settle."""
        if self._is_edited is not None:
            return self._is_edited
        if not self._compiled_alike(arch):
            return False
        if kernel and before and base_arch(arch) != _WITH_OTHER_LIMITS:
            # Only a launch can have given the record this size, so the launches were seen, and have changed.
            now, unlaunched = (
                working_size(kernel, each).occupancy.block for each in (self.report.launches, ())
            )
            if before.block not in (now, unlaunched):
                return True
        return self._launched_alike(arch)

    def _compilation(self, arch: str) -> Compilation | None:
        return next((each for each in self.report.compilations if each.arch == arch), None)

    def _compiled_alike(self, arch: str) -> bool:
        """Whether that release would have given nvcc the same command."""
        if not (compilation := self._compilation(arch)):
            return True
        origins, flags = compilation.flag_origins, compilation.flags
        caveats = {caveat.kind for kernel in self.report.kernels for caveat in kernel.caveats}
        return (
            _ORIGINS.issuperset(origins)
            and all(map(_FLAGS.fullmatch, flags))
            and not (FlagOrigin.GUESSED in origins and _NOT_ALWAYS_GUESSED in flags)
            and CaveatKind.LINK_TIME_OPTIMISATION not in caveats
            # It did not always notice that the PTX is for an older architecture.
            and not any(word.startswith("-gencode") for word in compilation.command)
            and (arch in self.sections or not self.sections or compilation.arch_from == ArchOrigin.CHOSEN)
        )

    def _launched_alike(self, arch: str) -> bool:
        """Whether it would have judged launches alike: it needed every flag, and sound host code."""
        compilation = self._compilation(arch)
        return not (
            (compilation and compilation.dropped_flags)
            or base_arch(arch) == _WITH_OTHER_LIMITS
            or any(each.code == Code.COMPILE_ERROR for each in self.report.diagnostics)
            or any(
                "__CUDA_ARCH__" in self.text_of(path)
                for path in {self.report.path, *self.report.dependencies}
            )
        )

    def _was_over_budget(self, kernel: Kernel, before: Record) -> bool:
        return any(
            (getattr(before, name) or 0) > budget[key]
            for budget in self.budgets
            if is_about(budget, kernel) and budget.get("arch", kernel.arch) == kernel.arch
            for key, name in _RECORDED_LIMITS.items()
            if key in budget
        )


def _has_figures_of(kernel: Kernel, record: Record) -> bool:
    return record == replace(
        record,
        registers=kernel.registers,
        spill_store_bytes=kernel.spill_store_bytes,
        static_shared_bytes=kernel.static_shared_bytes,
    )
