"""The flags that an untrusted project may pass: none of them runs a program or writes a file."""

from __future__ import annotations

import os
import re
import shutil

from warpgauge.base.paths import is_inside
from warpgauge.toolchain.options import Option, Options

# These never reach a shell: they go straight into the preprocessor's arguments.
_ANY_VALUE = {"D", "U", "I", "isystem", "iquote", "idirafter", "include"}
_PLAIN_VALUE = set(
    """O std arch code gencode rdc maxrregcount ftz prec-div prec-sqrt fmad default-stream dopt Ofc jtd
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
_HOST_COMPILER = re.compile(r"(?:[\w.]+-)*(?:gcc|g\+\+|cc|c\+\+|clang|clang\+\+|nvc\+\+|icpx)(?:-[\d.]+)?")


def outside_project(program: str, roots: tuple[str, ...]) -> str | None:
    """The program's path, if it is installed on this machine and not by the project."""
    found = shutil.which(program)
    if not found or not re.fullmatch(r"/[\w./+-]+", found) or found.startswith(("/proc/", "/dev/")):
        return None
    places = (found, os.path.realpath(found), os.path.realpath(os.path.dirname(found)))
    return None if any(is_inside(place, root) for place in places for root in roots) else found


def _is_allowed(option: Option, roots: tuple[str, ...]) -> bool:
    value = option.value or ""
    if option.name == "ccbin":
        program = os.path.join(value, "gcc") if os.path.isdir(value) and os.sep in value else value
        return bool(_HOST_COMPILER.fullmatch(os.path.basename(program)) and outside_project(program, roots))
    if option.name in _PASSED_ON:
        return bool(re.fullmatch(_PASSED_ON[option.name], value, re.ASCII))
    if option.name in _PLAIN_VALUE:
        return bool(
            re.fullmatch(r'[\w+,=\[\]"-]*' if option.name == "gencode" else r"[\w+,-]*", value, re.ASCII)
        )
    # The host compiler reads arguments from the file that a word starting with @ names.
    return option.name in _ANY_VALUE and not value.startswith("@")


def allowed(options: Options, roots: tuple[str, ...]) -> tuple[Options, Options]:
    """The options that are allowed, and the options that are dropped."""
    verdicts = [(option, _is_allowed(option, roots)) for option in options]
    return tuple(o for o, passes in verdicts if passes), tuple(o for o, passes in verdicts if not passes)
