"""Tells what the difference between two command lines can do to device code."""

from __future__ import annotations

import re
from collections import Counter
from dataclasses import dataclass

from warpgauge.model import WarpgaugeError
from warpgauge.project.builds.cmake.language.text import ANYTHING, SOME_PATH, is_open
from warpgauge.project.trust import may_change_device_code
from warpgauge.toolchain.options import Option, parse

_FOLDERS = ("I", "isystem", "iquote", "idirafter")
_CPU_MACROS = """SSE3 SSSE3 SSE4_1 SSE4_2 AVX AVX2 FMA F16C BMI BMI2 POPCNT AES AVX512F AVX512BW AVX512VL
    AVX512DQ AVX512VNNI AVX512BF16 AVXVNNI""".split()
# Host flags that device code sees only through these macros.
_HOST_MACROS = {
    r"-O\w*": "__OPTIMIZE__ __OPTIMIZE_SIZE__ __NO_INLINE__ __FAST_MATH__",
    r"-fopenmp": "_OPENMP _REENTRANT",
    r"-pthread": "_REENTRANT",
    r"-f(?:PIC|pic|PIE|pie)": "__PIC__ __pic__ __PIE__ __pie__",
    r"-m(?:(?:arch|tune)=\w+|s?sse[\w.]*|avx\w*|fma|f16c|bmi2?|popcnt)": " ".join(
        f"__{name}__" for name in _CPU_MACROS
    ),
}


@dataclass(frozen=True)
class Effect:
    macros: frozenset[str] = frozenset()
    adds_folders: bool = False
    anything: frozenset[str] = frozenset()  # the flags that may do more than that


def _options(words: list[str], folder: str) -> list[Option]:
    # Options files are not read here, and a word that is not known must not pass for an input file.
    plain = [
        f"-?{word}" if re.match(rf"[@{ANYTHING}]|-optf|--options-file", word) else word.replace("@", "?")
        for word in words
    ]
    try:
        return [option for option in parse(plain, folder) if not _is_inert(option)]
    except WarpgaugeError:
        return [Option("?", " ".join(words))]


def _is_inert(option: Option) -> bool:
    if is_open(option.value or ""):
        return False
    if option.name == "Xcudafe":
        return bool(re.fullmatch(r"\w+|--(?:diag_\w+|display_error_number).*", option.value or ""))
    return option.name == "diag-suppress" or (
        option.name == "Xcompiler" and not may_change_device_code(option)
    )


def effect(likeliest: list[str], other: list[str], folder: str) -> Effect:
    first, second = _options(likeliest, folder), _options(other, folder)
    gone, new = Counter(first) - Counter(second), Counter(second) - Counter(first)
    macros: set[str] = set()
    anything: set[str] = set()
    adds_folders = False
    for option in (*gone, *new):
        value = f"-O{option.value}" if option.name == "O" else option.value or ""
        known = (names for flag, names in _HOST_MACROS.items() if re.fullmatch(flag, value))
        if option.name in _FOLDERS:
            adds_folders = True
        elif option.name in ("D", "U") and (name := re.match(r"(\w+)(?:[=(]|$)", value)):
            macros.add(name[1])
        elif option.name in ("O", "Xcompiler") and (names := next(known, None)):
            macros.update(names.split())
        else:
            anything.add(str(option))
    # One folder in place of another may hold other headers of the same names.
    if all(any(o.name in _FOLDERS and not is_open(o.value or "") for o in side) for side in (gone, new)):
        anything.add("other folders")
    # Of a flag that is given twice, the last counts.
    if (
        not gone
        and not new
        and [o for o in first if o.name not in _FOLDERS] != [o for o in second if o.name not in _FOLDERS]
    ):
        anything.add("another order")
    return Effect(frozenset(macros), adds_folders, frozenset(anything))


def without_open_words(words: list[str]) -> list[int]:
    """The places of the words that can be passed on. A flag goes with its value."""
    dropped = set()
    for index, word in enumerate(words):
        if ANYTHING in word or SOME_PATH in word:
            takes_value = not word.startswith("-") and re.fullmatch(
                r"-(?:[IDL]|isystem|include|X\w+|ccbin|gencode|arch)", words[index - 1]
            )
            dropped |= {index - 1, index} if takes_value or words[index - 1] == "-Xcompiler" else {index}
    return [index for index in range(len(words)) if index not in dropped]
