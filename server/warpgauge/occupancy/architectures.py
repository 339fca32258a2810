"""The limits of each compute capability, and the ways that people name one.

In architectures.csv, 5.0 and later follow Nsight Compute's occupancy module and older rows NVIDIA's
occupancy spreadsheet. Registers per block on 5.2 and 6.2, and the rows 8.8 (as 8.6) and 10.1 (renamed
11.0), follow CCCL's arch_traits.h, as does 10.7. Barriers follow the newest cuda_occupancy.h.

In gpus.csv, the first card of an architecture stands for it where the user names none. Memory is that of
the largest model that goes by the name, and is left out where the GPU shares the host's.
"""

from __future__ import annotations

import csv
import difflib
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cache
from itertools import accumulate
from pathlib import Path

from warpgauge.model import Dim3, Gpu, WarpgaugeError

DEFAULT_ARCH = "sm_90"
WARP_SIZE = 32
WARPGROUP_SIZE = 128
TENSOR_COLUMNS = 512  # of an SM's tensor memory, on all that have tcgen05
SHARED_BYTES_WITHOUT_OPT_IN = 48 * 1024
_LIKENESS = 0.75
_SPELLING = re.compile(r"(?:sm|compute|lto)?[_-]?(\d{1,2})\.?(\d)([af]?)")
_BRAND_WORDS = re.compile(
    r"nvidia|geforce|tesla|jetson|\b(?:grid|nvgpu|gpu|generation|blackwell|workstation|server|edition|sff)\b"
)
# What a name may hold besides the model. Each is taken off in turn, as some models come in several sizes.
_DETAILS = (
    re.compile(r"\b(?:\d+ ?gb?|\d{1,2}[abcq]|hbm\d?e?|[23]e)\b"),  # memory, and a virtual GPU's profile
    re.compile(
        r"\b(?:pcie|sxm\d?|nvl|dgxs|fhhl|ls|ac|pc|active|passive|ws|pg\d+ \d+|(?<=blackwell )max q)\b"
    ),
)
# With these the card has the model's architecture, but perhaps not all of its SMs.
_CUT_DOWN = re.compile(r"\b(?:mig\b.*|laptop|mobile|embedded|oem|(?:with )?max q(?: design)?)")
# These names give the memory of the CPU.
_GRACE_HOPPER_GIB = {("GH200", size): 96 for size in (120, 240, 480)}
_FAMILIES = {r"rtx \d+e? .*\bada\b.*": "sm_89", r"rtx pro \d+.*\bblackwell\b.*": "sm_120"}


@dataclass(frozen=True)
class Architecture:
    arch: str
    warps_per_sm: int
    blocks_per_sm: int
    barriers_per_sm: int | None
    registers_per_sm: int
    registers_per_block: int
    registers_per_thread: int
    register_unit: int
    registers_allocated_per: str
    warp_granularity: int
    shared_bytes_per_sm: int
    shared_bytes_per_block: int
    shared_unit_bytes: int
    reserved_shared_bytes: int
    threads_per_block: int

    @property
    def number(self) -> int:
        return arch_number(self.arch)

    @property
    def max_block_dim(self) -> Dim3:
        return (self.threads_per_block, self.threads_per_block, 64)

    @property
    def max_grid_dim(self) -> Dim3:
        return (2**31 - 1 if self.number >= 30 else 65535, 65535, 65535 if self.number >= 20 else 1)


def _rows(name: str) -> list[dict[str, str]]:
    return list(csv.DictReader(Path(__file__).with_name(name).read_text(encoding="utf-8").splitlines()))


@cache
def architectures() -> dict[str, Architecture]:
    return {
        row["arch"]: Architecture(**{key: int(v) if v.isdigit() else v or None for key, v in row.items()})  # type: ignore[arg-type]
        for row in _rows("architectures.csv")
    }


def _words(name: str) -> str:
    return " ".join(re.findall(r"[^\s_()-]+", name.lower()))


def _gpu_key(name: str) -> str:
    return _BRAND_WORDS.sub("", _words(name)).replace(" ", "")


@cache
def _gpus() -> dict[str, Gpu]:
    return {
        _gpu_key(row["name"]): Gpu(
            row["name"], row["arch"], *(int(row[k]) if row[k] else None for k in ("sms", "gib"))
        )
        for row in _rows("gpus.csv")
    }


def named_gpu(name: str) -> Gpu | None:
    """The card of a short name, or of the name that nvidia-smi prints."""
    words = _words(name)
    if gpu := _listed_gpu(words):
        memory = re.search(r"\b(\d{1,3}) ?gb?\b", words)
        size = _GRACE_HOPPER_GIB.get((gpu.name, int(memory[1])), int(memory[1])) if memory else gpu.memory_gib
        return replace(gpu, memory_gib=size)
    if model := _listed_gpu(_CUT_DOWN.sub("", words)):
        return Gpu(name, model.arch, None)
    return next((Gpu(name, arch, None) for each, arch in _FAMILIES.items() if re.search(each, words)), None)


def _listed_gpu(words: str) -> Gpu | None:
    spellings = accumulate(_DETAILS, lambda rest, detail: detail.sub("", rest), initial=words)
    return next(filter(None, (_gpus().get(_gpu_key(each)) for each in spellings)), None)


def gpus_of(arch: str) -> list[Gpu]:
    return [gpu for gpu in _gpus().values() if gpu.arch == base_arch(arch)]


def has_slow_doubles(arch: str) -> bool:
    """Whether doubles run at a sixteenth of the rate of floats or less, and not at a third or more."""
    return base_arch(arch) not in ("sm_35", "sm_37", "sm_60", "sm_70", "sm_80", "sm_90", "sm_100", "sm_107")


def arch_number(arch: str) -> int:
    return int(base_arch(arch).removeprefix("sm_"))


def base_arch(arch: str) -> str:
    return arch.rstrip("af")


def is_known(arch: str) -> bool:
    """Whether the architecture's limits are listed. A toolkit or a binary may be newer than the list."""
    return base_arch(arch) in architectures()


def any_arch_name(spelling: str) -> str:
    """As `arch_name`, but a well-formed name need not be a known one."""
    if gpu := named_gpu(spelling):
        return gpu.arch
    if match := _SPELLING.fullmatch(spelling.strip().lower()):
        return f"sm_{match[1]}{match[2]}{match[3]}"
    raise _unknown(spelling)


def arch_name(spelling: str) -> str:
    """The canonical name: sm_90 for 90, 9.0, SM_90 or H100. A suffix a or f stays, as it changes the code."""
    if not is_known(name := any_arch_name(spelling)):
        raise _unknown(spelling)
    return name


def known_and_unknown(spellings: Iterable[str]) -> tuple[list[str], list[str]]:
    """The spellings of known architectures, and the names of the others. Raises if there are only others."""
    names = {spelling: any_arch_name(spelling) for spelling in spellings}
    known = [spelling for spelling, name in names.items() if is_known(name)]
    if names and not known:
        raise _unknown(next(iter(names)))
    return known, list(dict.fromkeys(name for name in names.values() if not is_known(name)))


def unknown_notes(archs: Sequence[str]) -> tuple[str, ...]:
    return (f"Left out, as this warpgauge does not know it: {', '.join(archs)}.",) if archs else ()


def _unknown(spelling: str) -> WarpgaugeError:
    names = {_gpu_key(name): name for name in (*(gpu.name for gpu in _gpus().values()), *architectures())}
    key = _gpu_key(spelling)
    # A well-formed name may be a newer architecture. Swapped characters come before any other likeness.
    close = (
        [] if _SPELLING.fullmatch(spelling.lower()) else difflib.get_close_matches(key, names, 8, _LIKENESS)
    )
    if meant := next((each for each in close if sorted(each) == sorted(key)), next(iter(close), None)):
        return WarpgaugeError(f"unknown architecture {spelling!r:.60}; did you mean {names[meant]!r}?")
    return WarpgaugeError(
        f"unknown architecture {spelling!r:.60}; give one such as sm_90, or a GPU such as H100 or 'RTX 4090'"
    )


def misspelt(spellings: Sequence[str]) -> dict[str, str]:
    """What is wrong with each that `known_and_unknown` would refuse."""
    problems = {}
    for spelling in spellings:
        try:
            any_arch_name(spelling)
        except WarpgaugeError as error:
            problems[spelling] = str(error)
    rest = [each for each in spellings if each not in problems]
    if not any(is_known(any_arch_name(each)) for each in rest):
        problems |= {each: str(_unknown(each)) for each in rest}
    return problems


@cache
def architecture(spelling: str) -> Architecture:
    return architectures()[base_arch(arch_name(spelling))]
