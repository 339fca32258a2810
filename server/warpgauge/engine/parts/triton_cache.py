"""Reads the entries of Triton's cache. Each is a folder with a cubin, its PTX and a JSON file."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path

from warpgauge.base.cache import Cache
from warpgauge.base.files import Stamp, stamp, text_or_nothing
from warpgauge.base.inputs import FolderListed, files_seen
from warpgauge.base.jobs import Job
from warpgauge.binary.containers import EmbeddedCode
from warpgauge.binary.line_table import SourceStamp, source_stamps
from warpgauge.engine.backends.prebuilt.cubins import cubin_figures
from warpgauge.model import Bounds, Kernel, WarpgaugeError
from warpgauge.model.kernels import TritonVariant
from warpgauge.occupancy.architectures import WARP_SIZE, base_arch
from warpgauge.occupancy.calculator import Footprint

_GROUP = re.compile(r"__grp__(.*)\.json")  # written last


@dataclass(frozen=True)
class Entry:
    folder: str
    name: str
    source: str  # the file that the function was in
    stamps: tuple[SourceStamp, ...]  # of that, and of the other files that its code came from
    seconds: float  # when it was made

    def file(self, suffix: str) -> Path:
        return Path(self.folder, f"{self.name}.{suffix}")


def cache_folder() -> str:
    home = os.environ.get("TRITON_HOME") or os.path.expanduser("~")
    return os.path.abspath(os.environ.get("TRITON_CACHE_DIR") or os.path.join(home, ".triton", "cache"))


def entries_named(names: frozenset[str], job: Job) -> Iterator[Entry]:
    job.inputs.add([listed := FolderListed.of(cache_folder())])
    for folder in (os.path.join(listed.folder, each) for each in sorted(listed.names)):
        if not (name := _name_in(folder, stamp(folder))):  # a run may still be writing it
            job.inputs.add([FolderListed.of(folder)])
        elif name in names and (entry := _entry(folder, name, stamp(folder))):
            yield entry


@lru_cache(maxsize=65536)
def _name_in(folder: str, _: Stamp) -> str | None:
    return next(
        (found[1] for each in FolderListed.of(folder).names if (found := _GROUP.fullmatch(each))), None
    )


@lru_cache(maxsize=4096)
def _entry(folder: str, name: str, _: Stamp) -> Entry | None:
    cubin = Path(folder, f"{name}.cubin")
    try:
        stamps = source_stamps(cubin.read_bytes())
        own = (each for each in stamps[1:] if "/triton/language/" not in each.path)
        return Entry(folder, name, os.path.realpath(stamps[0].path), (stamps[0], *own), cubin.stat().st_mtime)
    except (OSError, IndexError, WarpgaugeError):  # it is damaged, for another maker's GPU, or has no lines
        return None


def figures_of(entry: Entry, cache: Cache, job: Job) -> tuple[Kernel, str]:
    """With the version of Triton."""
    known: tuple[Kernel, str] | None = cache.get(("triton", entry.folder), job)
    if known:
        return known
    inputs = files_seen(str(entry.file(each)) for each in ("cubin", "json"))
    try:
        about = json.loads(entry.file("json").read_bytes())
        warps, stages, shared = (int(about[each]) for each in ("num_warps", "num_stages", "shared"))
        variant = TritonVariant(warps, stages, shared, entry.folder)
        arch = f"sm_{int(about['target']['arch'])}"
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise WarpgaugeError(f"{entry.file('json')} is not as Triton writes it: {error!r}") from error
    kernel = cubin_figures(entry.source, EmbeddedCode(entry.file("cubin"), arch, False), job)[1][0]
    # Its block size is chosen anew for each variant, so it is no bound of the kernel's.
    footprint = replace(Footprint.of(kernel, variant.shared_bytes), bounds=Bounds())
    kernel = replace(
        kernel,
        arch=base_arch(arch),
        signature=f"{entry.name}({', '.join(_parameters(text_or_nothing(str(entry.file('ttir')))))})",
        bounds=Bounds(),
        max_block=footprint.max_block,
        recommended=footprint.at(WARP_SIZE * variant.warps),
        uses_dynamic_shared=variant.shared_bytes > 0,
        triton=variant,
    )
    cache.put(("triton", entry.folder), known := (kernel, str(about.get("triton_version", ""))), inputs, job)
    return known


def _parameters(ttir: str) -> Iterator[str]:
    """Triton leaves out constants, and integers that were 1. `:16` marks a multiple of 16."""
    header = re.search(r"tt\.func public.*", ttir)
    for pointee, other, hints in re.findall(
        r"%\w+: (?:!tt\.ptr<(\w+)[^>]*>|([^\s,)]+))( \{[^}]*\})?", header[0] if header else ""
    ):
        yield (f"*{pointee}" if pointee else other) + ":16" * ("divisibility = 16" in hints)
