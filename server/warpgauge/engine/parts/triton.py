"""The variants that Triton has compiled of a file's functions, as parts of its analysis."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

from warpgauge.base.cache import Cache
from warpgauge.base.files import text_or_nothing
from warpgauge.base.jobs import Job
from warpgauge.binary.names import Name
from warpgauge.checks.findings import not_checked
from warpgauge.checks.places import code_location
from warpgauge.engine.analysis import Analysis
from warpgauge.engine.artifact import Artifact
from warpgauge.engine.device_code import DeviceCode
from warpgauge.engine.parts.triton_cache import LONGEST_NAME, entries_named, figures_of
from warpgauge.engine.parts.triton_dating import Dated, Dater
from warpgauge.model import (
    ArchOrigin,
    Compilation,
    FlagOrigin,
    Kernel,
    Location,
    Report,
    Snapshot,
    Stage,
    Template,
    WarpgaugeError,
)
from warpgauge.occupancy.architectures import DEFAULT_ARCH, arch_name, base_arch, known_and_unknown
from warpgauge.project.flags.source import FileFlags
from warpgauge.ptx.module import Module
from warpgauge.source.python.reader import MOST_TEXTS
from warpgauge.source.python.triton import JitFunction
from warpgauge.toolchain import compiled
from warpgauge.toolchain.discovery import find_toolchain
from warpgauge.toolchain.nvrtc.compiler import ptxas_plan
from warpgauge.toolchain.unit import Target, Unit
from warpgauge.toolchain.usage import StackFrame, Usage

_MOST_VARIANTS = 200  # of a function, for one architecture; the newest are kept


@dataclass
class _Found:
    """What the cache has for one function."""

    function: JitFunction
    variants: list[tuple[Kernel, Dated]] = field(default_factory=list)
    gaps: list[str] = field(default_factory=list)  # what could not be checked, and what to do about it
    lacks: str = Template.lacks


def triton_parts(
    snapshot: Snapshot, functions: Sequence[JitFunction], cache: Cache, job: Job
) -> list[Analysis]:
    """One for each architecture and version of Triton that has figures."""
    path, dater = snapshot.path, Dater(snapshot, cache, job)
    names = frozenset(each.name[:LONGEST_NAME] for each in functions)
    entries = sorted(entries_named(names, job), key=lambda each: -each.started)
    asked = [base_arch(arch_name(each)) for each in known_and_unknown(job.settings.arch)[0]]
    found = []
    for function in functions:
        named = (each for each in entries if each.name == function.name[:LONGEST_NAME])
        own = filter(None, (dater.dated(each, function) for each in named))
        found.append(_found(function, list(own), asked, cache, job))
    waiting = tuple(
        Template(each.function.name, path, each.function.line, awaits_run=True, lacks=each.lacks)
        for each in found
        if not each.variants and (each.gaps or not each.function.is_called)
    )
    findings = tuple(
        not_checked.CHECK.finding(
            code_location(Location(path, each.function.line), snapshot.texts[path]), gap
        )
        for each in found
        for gap in each.gaps
    )
    variants = [(kernel, dated, each.function) for each in found for kernel, dated in each.variants]
    by_compiler: dict[tuple[str, str], list[Kernel]] = {}
    for unit, (kernel, dated, function) in enumerate(variants, MOST_TEXTS + 1):
        placed = replace(kernel, path=path, line=function.line, unit=unit)
        by_compiler.setdefault((kernel.arch, dated.version), []).append(placed)
    report = Report(path, not_instantiated=waiting, stage=Stage.COMPLETE)
    parts: list[Analysis] = []
    for (arch, version), kernels in (by_compiler or {(next(iter(asked), DEFAULT_ARCH), ""): []}).items():
        compilation = Compilation(
            path,
            arch,
            version,
            (),
            FlagOrigin.TRITON,
            ArchOrigin.BINARY,
            flag_origins=(FlagOrigin.TRITON,),
            is_prebuilt=True,
            compiler_name="Triton",
            units=tuple(each.unit for each in kernels),
        )
        artifact = Artifact(compilation, tuple(kernels), code_of=partial(_device_code, cache=cache, job=job))
        artifact = artifact.with_only(snapshot.only) if snapshot.only else artifact
        whole = replace(report, compilations=(compilation,), kernels=artifact.kernels)
        parts.append(Analysis(snapshot, job.settings, whole, (artifact,), () if parts else findings))
    return parts


def _found(
    function: JitFunction, dated: Sequence[Dated], asked: Sequence[str], cache: Cache, job: Job
) -> _Found:
    """`dated` has the newest first."""
    found, by_arch, damage = _Found(function), dict[str, list[Dated]](), dict[str, str]()
    for each in dated:
        record = each.entry.record
        if record and not each.entry.damage:
            by_arch.setdefault(record.arch, []).append(each)
        elif not each.is_stale and (not asked or not record or record.arch in asked):
            damage[each.entry.folder] = each.entry.damage
    current = [arch for arch, own in by_arch.items() if any(each.is_current for each in own)]
    for arch in dict.fromkeys(asked) or current or list(by_arch):
        distinct: dict[tuple[object, ...], tuple[Kernel, Dated]] = {}
        for each in _worth_showing(by_arch.get(arch, []))[:_MOST_VARIANTS]:
            try:
                kernel = figures_of(each.entry, cache, job).with_caveats(*filter(None, [each.caveat]))
            except (WarpgaugeError, OSError) as error:
                damage[each.entry.folder] = str(error)
            else:
                distinct.setdefault(_order(kernel), (kernel, each))
        found.variants += (distinct[key] for key in sorted(distinct))
    if by_arch and (missing := " or ".join(each for each in asked if each not in by_arch)):
        found.lacks = f"no figures for {missing}"
        found.gaps.append(
            f"`{function.name}` was not checked for {missing}: Triton compiled it only for "
            f"{', '.join(sorted(by_arch))}. Run it there, or choose another architecture."
        )
    if damage:
        folder, cause = min(damage.items())
        others = f" and {len(damage) - 1} more like it" if len(damage) > 1 else ""
        found.lacks = "no figures that can be read"
        found.gaps.append(
            f"A variant of `{function.name}` cannot be read. Delete it from the cache, and run again.\n"
            f"It is {folder}{others}: {cause}."
        )
    return found


def _worth_showing(dated: Sequence[Dated]) -> list[Dated]:
    """The variants of the present text, else of the latest, and then those others that a run may take."""
    if not dated:
        return []
    best = max(dated, key=lambda each: (each.is_current, bool(each.code) and not each.is_stale))
    same_triton = [each for each in dated if each.version == best.version]
    shown = [each for each in same_triton if (each.is_current, each.code) == (best.is_current, best.code)]
    labels = {_label(each) for each in shown}
    others = (each for each in same_triton if each.may_be_used and each not in shown)
    return [*shown, *(each for each in others if not (each.is_replaceable and _label(each) in labels))]


def _label(dated: Dated) -> tuple[object, ...]:
    assert dated.entry.record
    return dated.entry.signature, dated.entry.record.variant.warps, dated.entry.record.variant.stages


def _order(kernel: Kernel) -> tuple[object, ...]:
    assert kernel.triton
    launch = kernel.triton.warps, kernel.triton.stages, kernel.triton.shared_bytes
    return kernel.signature, *launch, kernel.registers, kernel.stack_bytes


def _device_code(kernel: Kernel, cache: Cache, job: Job) -> DeviceCode:
    assert kernel.triton
    stem = Path(kernel.triton.entry, kernel.name)
    module = Module(text_or_nothing(f"{stem}.ptx"))
    target = re.search(r"\.target\s+(sm_\w+)", module.text)
    if not target or kernel.mangled_name not in module.functions:
        raise WarpgaugeError(f"{stem}.ptx is missing from Triton's cache, or damaged")
    toolchain = find_toolchain(job.settings.nvcc, job, cache)
    unit = Unit(toolchain, kernel.path, kernel.path, {}, (), Target(target[1]))
    frame = StackFrame(kernel.stack_bytes, kernel.spill_store_bytes or 0, kernel.spill_load_bytes or 0)
    usage = Usage(kernel.registers, frame, kernel.stack_bytes, 0, kernel.constant_bytes or 0, kernel.barriers)
    name, place = Name(kernel.name, kernel.signature), Location(kernel.path, kernel.line or 1)
    entry = compiled.Entry(
        kernel.mangled_name, name, place, usage, kernel.bounds, (), kernel.uses_dynamic_shared, False
    )
    made = compiled.Compiled(
        module.text, (entry,), files=frozenset({kernel.path}), cubin=Path(f"{stem}.cubin").read_bytes()
    )
    return DeviceCode(FileFlags(kernel.path), unit, ptxas_plan(unit), made)
