"""The flags that an untrusted project may pass: none of them runs a program or writes a file."""

from __future__ import annotations

import os
import re
import shutil

from warpgauge.base.paths import is_inside
from warpgauge.toolchain.options import Option, Options

# These never reach a shell: they go straight into the preprocessor's arguments.
_ANY_VALUE = {"D", "U", "I", "isystem", "iquote", "idirafter", "include", "imacros"}
_PLAIN_VALUE = set(
    """O std arch code gencode rdc maxrregcount ftz prec-div prec-sqrt fmad default-stream dopt Ofc jtd
    G dlto use_fast_math extended-lambda expt-relaxed-constexpr restrict extra-device-vectorization
    ewp noeh nohdinitlist nohdmoveforward ftemplate-depth diag-suppress split-compile
    split-compile-extended keep-device-functions allow-unsupported-compiler
    static-global-template-stub device-stack-protector device-entity-has-hidden-visibility
    no-align-double relocatable-ptx sanitize gen-opt-lto""".split()
)
# The host flags that change what device code sees: a macro, the language, or a type's size or sign.
# A test compares this list with the macros that each of GCC's flags defines.
_SEEN_BY_DEVICE_CODE = (
    r"-O\w*|--?std=[\w+:]+|-stdlib=[\w+]+|-pthread|-ansi|-undef|-trigraphs|-nostdinc(?:\+\+)?"
    r"|-m(?!llvm)[\w=.+-]+"
    r"|-[fq](?:no-)?(?:PIC|pic|PIE|pie|open(?:mp|acc)[\w=-]*|(?:non-call-|handle-)?exceptions|rtti"
    r"|stack-protector[\w-]*|tree-parallelize-loops=\d+"
    r"|(?:un)?signed-(?:char|bitfields)|short-(?:enums|wchar)|pack-struct(?:=\d+)?|char8_t|permissive"
    r"|fast-math|(?:finite|associative|reciprocal|rounding|trapping|unsafe)-math[\w-]*|math-errno|signed-zeros"
    r"|signaling-nans|cx-[\w-]+|single-precision-constant|(?:fp-contract|fp-model|excess-precision)=\w+"
    r"|cf-protection(?:=\w+)?|hardened|sanitize(?:=[\w-]+)?|inline|gnu89-inline|aligned-new(?:=\d+)?"
    r"|sized-deallocation|concepts(?:-ts)?|coroutines|contracts|gnu-tm|new-(?:inheriting-ctors|ttp-matching)"
    r"|implicit-constexpr|threadsafe-statics|weak|freestanding|hosted|abi-version=\d+|dwarf2-cfi-asm"
    r"|(?:asynchronous-)?unwind-tables|leading-underscore|(?:ms|gnu)-(?:extensions|keywords)|operator-names"
    r"|ext-numeric-literals|dollars-in-identifiers|(?:input|exec|wide-exec)-charset=[\w-]+|building-libgcc)"
)
# These can do so too, but they name a program or a file, or may hide any other flag. So they are dropped.
_UNSAFE_AND_SEEN = re.compile(
    r"@.*|-(?:B|A|x|i[a-z]|Wp|Xpreprocessor|Xclang|mllvm|wrapper|target|traditional|nostdlibinc|resource-dir).*"
    r"|-f(?:no-)?(?:(?:pass-)?plugin|modules?|preprocessed|directives-only).*|-?-specs.*"
    r"|--(?!param|coverage|verbose|debug|pipe|pedantic|(?:all|extra|no)-warnings|warn-).*",
    re.DOTALL,
)
_SEEN_WITH_ANY_VALUE = re.compile(rf"(?:{_SEEN_BY_DEVICE_CODE})(?:[,=].*)?", re.DOTALL)
# What `ptxas --help` lists, except the flags that name a file or choose what is compiled.
_PTXAS_FLAGS = """opt-level Ofast-compile Ofc maxrregcount device-function-maxrregcount func-maxrregcount dlcm
    dscm flcm fscm def-load-cache def-store-cache force-load-cache force-store-cache fmad maxntid minnctapersm
    allow-expensive-optimizations register-usage-level regUsageLevel compile-only c device-debug g machine m
    disable-optimizer-constants disable-optimizer-consts generate-line-info lineinfo override-directive-values
    position-independent-code pic preserve-relocs dont-merge-basicblocks no-bb-merge return-at-end ret-end
    compiler-annotations annotate device-stack-protector enable-func-clone-sc extensible-whole-program ewp
    g-tensor-memory-access-check g-tmem-access-check gno-tensor-memory-access-check gno-tmem-access-check
    gno-fabric-access-check legacy-bar-warp-wide-behavior make-errors-visible-at-exit optimize-float-atomics
    opt-fp-atomics sanitize sp-bounds-check split-compile compile-as-tools-patch astoolspatch""".split()
_PASSED_ON = {
    # The others here matter only to host code, in which launches are sought.
    "Xcompiler": _SEEN_BY_DEVICE_CODE
    + r"|-f(?:no-)?(?:visibility[\w=-]+|strict-[\w-]+|omit-frame-pointer|stack-[\w-]+|unroll-loops"
    r"|(?:function|data)-sections|lto[\w=]*|wrapv|plt|fat-lto-objects|tree-vectorize|sanitize[\w=-]+"
    r"|inline[\w-]*|semantic-interposition|common|access-control|(?:constexpr|template)-[a-z-]+=\d+)",
    "Xptxas": rf"\w+|--?(?:O\d?|m64|(?:warn|suppress)[\w-]+|{'|'.join(_PTXAS_FLAGS)})(?:=\w+)?",
    "Xcudafe": r"\w+|--(?:diag_\w+|display_error_number|promote_warnings)(?:=\w+)?",
    "Xcicc": r"-O\d",
}
_HOST_COMPILER = re.compile(
    r"(?:[\w.]+-)*(?:gcc|g\+\+|cc|c\+\+|clang|clang\+\+|nvc\+\+|icpx|mpi(?:cc|cxx|c\+\+))(?:-[\d.]+)?"
)


def outside_project(program: str, roots: tuple[str, ...]) -> str | None:
    """The program's path, if it is installed on this machine and not by the project."""
    found = shutil.which(program)
    if not found or not re.fullmatch(r"/[\w./+-]+", found) or found.startswith(("/proc/", "/dev/")):
        return None
    places = (found, os.path.realpath(found), os.path.realpath(os.path.dirname(found)))
    return None if any(is_inside(place, root) for place in places for root in roots) else found


def host_program(ccbin: str) -> str:
    """-ccbin names a compiler, or the folder of gcc."""
    return os.path.join(ccbin, "gcc") if os.sep in ccbin and os.path.isdir(ccbin) else ccbin


def _is_allowed(option: Option, roots: tuple[str, ...]) -> bool:
    value = option.value or ""
    if option.name == "ccbin":
        program = host_program(value)
        return bool(_HOST_COMPILER.fullmatch(os.path.basename(program)) and outside_project(program, roots))
    if option.name in _PASSED_ON:
        return bool(re.fullmatch(_PASSED_ON[option.name], value, re.ASCII))
    if option.name in _PLAIN_VALUE:
        return bool(
            re.fullmatch(
                r'[\w+,=\[\]"-]*' if option.name in ("gencode", "code") else r"[\w+,-]*", value, re.ASCII
            )
        )
    # The host compiler reads arguments from the file that a word starting with @ names.
    return option.name in _ANY_VALUE and not value.startswith("@")


def allowed(options: Options, roots: tuple[str, ...]) -> tuple[Options, Options]:
    """The options that are allowed, and the options that are dropped."""
    kept: list[Option] = []
    dropped: list[Option] = []
    passed = True
    for before, option in zip((None, *options), options, strict=False):
        # A tool's bare word is the value of the flag before it, and would be an input file without that.
        is_value = before and before.name == option.name in _PASSED_ON and (option.value or "")[:1] != "-"
        passed = _is_allowed(option, roots) and (passed or not is_value)
        (kept if passed else dropped).append(option)
    return tuple(kept), tuple(dropped)


def may_change_device_code(dropped: Option) -> bool:
    """Whether the figures may differ without this option. A -ccbin is judged in `flags/compilers.py`."""
    if dropped.name == "Xcompiler":
        value = dropped.value or ""
        # The shell that nvcc starts may expand a word into any flag.
        return bool(
            re.search(r"[$`;]", value)
            or _UNSAFE_AND_SEEN.fullmatch(value)
            or _SEEN_WITH_ANY_VALUE.fullmatch(value)
        )
    return dropped.name != "ccbin"
