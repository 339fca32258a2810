"""Which failures count against a baseline of version 1.

Code that passed against such a file under the release that wrote it must still pass, and later releases see
more. So a failure counts only if that release would have failed too. The constants describe that release, and
never grow: whatever is learnt later falls outside them.
"""

from __future__ import annotations

import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, replace

from warpgauge.base.files import text_or_nothing
from warpgauge.model import ArchOrigin, CaveatKind, Code, Compilation, Finding, Kernel, Report
from warpgauge.model.baselines import Record, Section
from warpgauge.occupancy.architectures import base_arch
from warpgauge.project.targets import ARCH_OPTIONS
from warpgauge.project.trust import may_change_device_code
from warpgauge.source.text import Lines
from warpgauge.toolchain.environment import environment_flags
from warpgauge.toolchain.options import Option

_CODES = {
    *(Code.ARGUMENT_COPY, Code.BAD_SETTING, Code.BOUNDS_IGNORED, Code.COMPILE_ERROR, Code.LAUNCH_WILL_FAIL),
    *(Code.LOCAL_ARRAY, Code.OVER_BUDGET, Code.REGISTER_SPILL, Code.REGRESSION),
}
_CAUSES = """empty threads launch-bounds registers block-dimension grid-dimension shared-opt-in shared-memory
    cluster-size cluster-grid""".split()
_WITH_OTHER_LIMITS = "sm_103"
# What it passed on to the compilers from a project that was not trusted.
_OWN_FLAGS = set(
    """D U I isystem iquote idirafter include ccbin
    O std arch code gencode rdc maxrregcount ftz prec-div prec-sqrt fmad default-stream dopt Ofc jtd
    G dlto use_fast_math extended-lambda expt-relaxed-constexpr restrict extra-device-vectorization
    ewp noeh nohdinitlist nohdmoveforward ftemplate-depth diag-suppress split-compile
    split-compile-extended keep-device-functions allow-unsupported-compiler
    static-global-template-stub device-stack-protector device-entity-has-hidden-visibility
    no-align-double relocatable-ptx sanitize""".split()
)
_PASSED_ON = {
    "Xcompiler": r"-O\w*|-std=[\w+]+|-pthread|-m[\w=.+-]+|-f(?:no-)?(?:PIC|pic|PIE|pie|openmp[\w=-]*"
    r"|exceptions|rtti|visibility[\w=-]+|strict-[\w-]+|omit-frame-pointer|stack-[\w-]+|(?:un)?signed-char"
    r"|permissive|fast-math"
    r"|finite-math-only|math-errno|trapping-math|unroll-loops|(?:function|data)-sections|lto[\w=]*|wrapv|plt"
    r"|fat-lto-objects|tree-vectorize|cf-protection[\w=]*|sanitize[\w=-]+|fp-contract=\w+|inline[\w-]*"
    r"|asynchronous-unwind-tables|aligned-new|semantic-interposition|common|sized-deallocation|char8_t)",
    "Xptxas": r"\w+|--?(?:O\d?|opt-level|maxrregcount|dlcm|dscm|flcm|fscm"
    r"|(?:def|force)-(?:load|store)-cache|fmad"
    r"|warn[\w-]+|allow-expensive-optimizations|register-usage-level|regUsageLevel|maxntid|minnctapersm|c|g"
    r"|disable-optimizer-constants|suppress-[\w-]+|lineinfo|generate-line-info|override-directive-values"
    r"|position-independent-code|compile-only|preserve-relocs|dont-merge-basicblocks|return-at-end)(?:=\w+)?",
    "Xcudafe": r"\w+|--(?:diag_\w+|display_error_number|promote_warnings)(?:=\w+)?",
    "Xcicc": r"-O\d",
}
# With these in the environment, it compiled for one thing and reported another.
_MISREAD_IN_ENVIRONMENT = {*ARCH_OPTIONS, "rdc", "dlto"}
_UNSEEN_CAVEATS = {CaveatKind.GUESSED_FLAG, CaveatKind.LINK_TIME_OPTIMISATION}


@dataclass(frozen=True)
class Attribution:
    """For one file."""

    report: Report
    sections: Mapping[str, Section]
    is_trusted: bool

    def counts_regression(self, kernel: Kernel, before: Record | None) -> bool:
        """A kernel with the recorded figures can be worse only through its launches or the GPU's limits."""
        has_same_figures = before is not None and _has_figures_of(kernel, before)
        if not has_same_figures:
            return self._compiled_alike(kernel.arch)
        return self._launched_alike(kernel.arch) and self._has_plain_launches(kernel.mangled_name)

    def counts_error(self, finding: Finding) -> bool:
        arch = finding.arch or self.report.arch or ""
        if finding.code == Code.LAUNCH_WILL_FAIL:
            here = [each for each in self.report.launches if each.location == finding.location]
            is_plain = all(each.is_plain and each.cause in (None, *_CAUSES) for each in here)
            return self._launched_alike(arch) and is_plain and bool(here or _is_runtime_launch(finding))
        if finding.code == Code.LOCAL_ARRAY and self._is_as_recorded(finding.kernel, arch):
            return False  # it missed some arrays, and a new one shows in the figures
        if finding.code == Code.OVER_BUDGET:
            has_new_size = self._is_as_recorded(finding.kernel, arch) and not self._has_plain_launches(
                finding.kernel
            )
            return self._compiled_alike(arch) and self._has_known_sizes(arch) and not has_new_size
        return finding.code in _CODES and self._compiled_alike(arch)

    def _has_plain_launches(self, mangled_name: str | None) -> bool:
        """It did not count the carve-out in occupancy."""
        own = (each for each in self.report.launches if each.mangled_name == mangled_name)
        return all(each.is_plain and each.carveout is None and each.cause in (None, *_CAUSES) for each in own)

    def _is_as_recorded(self, mangled_name: str | None, arch: str) -> bool:
        records = self.sections[arch].kernels if arch in self.sections else {}
        return any(
            (record := records.get(each.signature))
            and _has_figures_of(each, record)
            and record.stack_bytes == each.stack_bytes
            for each in self.report.kernels
            if (each.mangled_name, each.arch) == (mangled_name, arch)
        )

    def _compilation(self, arch: str) -> Compilation | None:
        return next((each for each in self.report.compilations if each.arch == arch), None)

    def _then_dropped(self, compilation: Compilation) -> list[Option]:
        options = (Option(*flag[1:].split("=", 1)) for flag in compilation.flags if flag[1] not in "DUIO")
        return [] if self.is_trusted else [each for each in options if not _was_passed_on(each)]

    def _compiled_alike(self, arch: str) -> bool:
        """Whether that release would have got the same code from nvcc."""
        if not (compilation := self._compilation(arch)):
            return True
        environment = environment_flags(os.getcwd())
        return not (
            any(map(may_change_device_code, self._then_dropped(compilation)))
            or any(each.name in _MISREAD_IN_ENVIRONMENT for each in environment.before + environment.after)
            or any(each.kind in _UNSEEN_CAVEATS for kernel in self.report.kernels for each in kernel.caveats)
            # It did not always notice that the PTX is for an older architecture.
            or any(word.startswith("-gencode") for word in compilation.command)
            or (self.sections and arch not in self.sections and compilation.arch_from != ArchOrigin.CHOSEN)
        )

    def _has_known_sizes(self, arch: str) -> bool:
        """Whether it would have worked out occupancy at the same block sizes, and with the same limits."""
        return base_arch(arch) != _WITH_OTHER_LIMITS and not self.report.missing_host_headers

    def _launched_alike(self, arch: str) -> bool:
        """It gave only a warning for a launch where any flag was dropped."""
        compilation = self._compilation(arch)
        lost_flags = compilation and (compilation.dropped_flags or self._then_dropped(compilation))
        return self._compiled_alike(arch) and self._has_known_sizes(arch) and not lost_flags


def _is_runtime_launch(finding: Finding) -> bool:
    """For a kernel that the report does not list. It saw neither the driver's launches nor a library's."""
    line = Lines(text_or_nothing(finding.location.path))[finding.location.line]
    return "<<<" in line or "cudaLaunch" in line


def _was_passed_on(option: Option) -> bool:
    if option.name in _PASSED_ON:
        return bool(re.fullmatch(_PASSED_ON[option.name], option.value or "", re.ASCII))
    return option.name in _OWN_FLAGS


def _has_figures_of(kernel: Kernel, record: Record) -> bool:
    return record == replace(
        record,
        registers=kernel.registers,
        spill_store_bytes=kernel.spill_store_bytes,
        static_shared_bytes=kernel.static_shared_bytes,
    )
