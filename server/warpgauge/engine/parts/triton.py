"""The variants that Triton has compiled of a file's functions, and whether each is of the present text."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

from warpgauge.base.cache import Cache
from warpgauge.base.files import status, text_or_nothing
from warpgauge.base.inputs import files_seen
from warpgauge.base.jobs import Job
from warpgauge.binary.names import Name
from warpgauge.engine.analysis import Analysis
from warpgauge.engine.artifact import Artifact
from warpgauge.engine.device_code import DeviceCode
from warpgauge.engine.parts.triton_cache import Entry, entries_named, figures_of
from warpgauge.model import (
    ArchOrigin,
    Caveat,
    CaveatKind,
    Compilation,
    FlagOrigin,
    Kernel,
    Location,
    Report,
    Snapshot,
    Template,
    WarpgaugeError,
)
from warpgauge.occupancy.architectures import DEFAULT_ARCH, arch_name, base_arch, known_and_unknown
from warpgauge.project.flags.source import FileFlags
from warpgauge.ptx.module import Module
from warpgauge.source.python.reader import MOST_TEXTS
from warpgauge.source.python.triton import JitFunction, jit_functions
from warpgauge.toolchain import compiled
from warpgauge.toolchain.discovery import find_toolchain
from warpgauge.toolchain.nvrtc.compiler import ptxas_plan
from warpgauge.toolchain.unit import Target, Unit
from warpgauge.toolchain.usage import Frame, Usage

_MOST_VARIANTS = 200  # of a function; the newest are kept
_AGES = (None, CaveatKind.UNDATED_VARIANT, CaveatKind.STALE_VARIANT)


def triton_parts(
    snapshot: Snapshot, functions: Sequence[JitFunction], cache: Cache, job: Job
) -> list[Analysis]:
    """One for each architecture that the cache has."""
    path, entries = snapshot.path, list(entries_named(frozenset(each.name for each in functions), job))
    found = [each for function in functions for each in _variants(function, path, entries, cache, job)]
    asked = [base_arch(arch_name(each)) for each in known_and_unknown(job.settings.arch)[0]]
    found = [each for each in found if each[0].arch in asked] or found
    kernels = [replace(each, unit=unit) for unit, (each, _) in enumerate(found, MOST_TEXTS + 1)]
    known = {each.line for each in kernels}
    waiting = (
        Template(f.name, path, f.line, awaits_run=True)
        for f in functions
        if f.line not in known and not f.is_called
    )
    report = Report(path, not_instantiated=tuple(waiting), explained=True, accesses=())
    parts = []
    for arch in dict.fromkeys(each.arch for each in kernels) or [next(iter(asked), DEFAULT_ARCH)]:
        own = tuple(each for each in kernels if each.arch == arch)
        compilation = Compilation(
            path,
            arch,
            next((version for each, version in found if each.arch == arch), ""),
            (),
            FlagOrigin.TRITON,
            ArchOrigin.BINARY,
            flag_origins=(FlagOrigin.TRITON,),
            is_prebuilt=True,
            compiler_name="Triton",
            units=tuple(each.unit for each in own),
        )
        artifact = Artifact(compilation, own, code_of=partial(_device_code, cache=cache, job=job))
        artifact = artifact.with_only(snapshot.only) if snapshot.only else artifact
        whole = replace(report, compilations=(compilation,), kernels=artifact.kernels)
        parts.append(Analysis(snapshot, job.settings, whole, (artifact,)))
    return parts


def _variants(
    function: JitFunction, path: str, entries: Sequence[Entry], cache: Cache, job: Job
) -> Iterator[tuple[Kernel, str]]:
    """Those that are known to be of its present text hide the others."""
    by_age: dict[CaveatKind | None, list[Entry]] = {}
    for entry in (each for each in entries if each.name == function.name):
        digests = _made_from(entry, cache, job)
        # A copy of a file uses the entries of the original.
        if digests and function.digest in digests:
            by_age.setdefault(None, []).append(entry)
        elif entry.source == path:
            by_age.setdefault(CaveatKind.STALE_VARIANT if digests else CaveatKind.UNDATED_VARIANT, []).append(
                entry
            )
    age = next((each for each in _AGES if each in by_age), None)
    distinct: dict[tuple[object, ...], tuple[Kernel, str]] = {}
    for entry in sorted(by_age.get(age, ()), key=lambda each: each.seconds)[-_MOST_VARIANTS:]:
        with suppress(WarpgaugeError, IndexError):  # Triton would not use a damaged entry either
            kernel, version = figures_of(entry, cache, job)
            kernel = replace(kernel, path=path, line=function.line).with_caveats(
                *[Caveat(age)] if age else ()
            )
            distinct[_order(kernel)] = kernel, version
    return (distinct[key] for key in sorted(distinct))


def _order(kernel: Kernel) -> tuple[object, ...]:
    assert kernel.triton
    launch = kernel.triton.warps, kernel.triton.stages, kernel.triton.shared_bytes
    return kernel.arch, kernel.signature, *launch, kernel.registers, kernel.stack_bytes


def _made_from(entry: Entry, cache: Cache, job: Job) -> frozenset[str] | None:
    """The digests of the functions of that name when it was compiled, if they are known.

    Triton keeps an entry when other parts of the file change, so they are noted while the file is as it was.
    """
    job.inputs.add(files_seen(each.path for each in entry.stamps[1:]))
    is_as_then = [
        bool((now := status(each.path)) and (int(now.st_mtime), now.st_size) == each[1:])
        for each in entry.stamps
    ]
    if not all(is_as_then[1:]):
        return None
    known: frozenset[str] | None = cache.get(key := ("triton text", entry.folder, entry.stamps), job)
    if known is None and is_as_then[0]:
        with suppress(SyntaxError):
            known = frozenset(
                f.digest for f in jit_functions(text_or_nothing(entry.source)) if f.name == entry.name
            )
            cache.put(key, known, frozenset(), job, keep=True)
    return known


def _device_code(kernel: Kernel, cache: Cache, job: Job) -> DeviceCode:
    assert kernel.triton
    stem = Path(kernel.triton.entry, kernel.name)
    module = Module(text_or_nothing(f"{stem}.ptx"))
    target = re.search(r"\.target\s+(sm_\w+)", module.text)
    if not target or kernel.mangled_name not in module.functions:
        raise WarpgaugeError(f"{stem}.ptx is missing from Triton's cache, or damaged")
    toolchain = find_toolchain(job.settings.nvcc, job, cache)
    unit = Unit(toolchain, kernel.path, kernel.path, {}, (), Target(target[1]))
    frame = Frame(kernel.stack_bytes, kernel.spill_store_bytes or 0, kernel.spill_load_bytes or 0)
    usage = Usage(kernel.registers, frame, kernel.stack_bytes, 0, kernel.constant_bytes or 0, kernel.barriers)
    name, place = Name(kernel.name, kernel.signature), Location(kernel.path, kernel.line or 1)
    entry = compiled.Entry(
        kernel.mangled_name, name, place, usage, kernel.bounds, (), kernel.uses_dynamic_shared, False
    )
    made = compiled.Compiled(
        module.text, (entry,), files=frozenset({kernel.path}), cubin=Path(f"{stem}.cubin").read_bytes()
    )
    return DeviceCode(FileFlags(kernel.path), unit, ptxas_plan(unit), made)
