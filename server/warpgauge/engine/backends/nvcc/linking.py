"""Takes relocatable code through the device link, with the project's files that define its callees."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Iterable
from dataclasses import replace

from warpgauge.base.jobs import Job
from warpgauge.binary.names import demangle
from warpgauge.engine.device_code import DeviceCode, Link
from warpgauge.model import CalleeSpill, Caveat, CaveatKind, Stage, StageFailure, WarpgaugeError
from warpgauge.ptx.module import Module
from warpgauge.toolchain.assembler import assemble
from warpgauge.toolchain.compiled import Compiled, Entry
from warpgauge.toolchain.demands import with_demands
from warpgauge.toolchain.linker import Linked, empty_definitions, link, reserved_in_link
from warpgauge.toolchain.messages import errors_in
from warpgauge.toolchain.plan import Plan
from warpgauge.toolchain.recovery.memory_limits import fitted
from warpgauge.toolchain.usage import frame_sizes_in, frames_in, linked_usage

_MOST_FILES_TRIED = 16


def link_with_partners(
    code: DeviceCode,
    definers: Callable[[tuple[str, ...]], Iterable[str]],
    compile_file: Callable[[str], Compiled],
    job: Job,
) -> DeviceCode:
    parts, modules, tried = [code.compiled], [code.module], {code.unit.path}

    def linked(*extra: bytes) -> Linked:
        cubins = [part.relocatable.cubin for part in parts if part.relocatable]
        with_runtime = any("cuda" in name for module in modules for name in module.externals)
        return link([*cubins, *extra], code.arch, code.plan, job, with_runtime)

    result, broken = linked(), dict[str, str]()
    while result.undefined and len(tried) <= _MOST_FILES_TRIED:
        names = [name.short for name in demangle(result.undefined, job).values()]
        candidates = definers(tuple(names))
        path = next((each for each in candidates if each not in tried), None)
        if path is None:
            break
        tried.add(path)
        try:
            partner = compile_file(path)
        except WarpgaugeError as error:
            broken[path] = str(error)
            continue
        if partner.ptx is None and partner.errors:
            broken[path] = partner.errors[0].text
        if partner.relocatable and _defines_any(module := Module(partner.ptx or ""), result.undefined):
            parts, modules = [*parts, partner], [*modules, module]
            before, result = result, linked()
            if result.cubin is None and "Multiple definition" in result.log:
                parts, modules, result = parts[:-1], modules[:-1], before
    undefined = result.undefined
    stand_ins = [empty_definitions(undefined, modules, code.plan, job)] if undefined else []
    result = linked(*stand_ins) if undefined else result
    while result.cubin is None and (smaller := fitted(modules, errors_in(result.log), job)):
        parts = [
            part if new is old else _reassembled(part, new, code.plan, job)
            for part, old, new in zip(parts, modules, smaller.modules, strict=True)
        ]
        parts[0], modules = replace(parts[0], errors=parts[0].errors + smaller.errors), smaller.modules
        code, result = replace(code, compiled=parts[0]), linked(*stand_ins)
    cubin = None if undefined else result.cubin
    if result.cubin is None:
        caveat = Caveat(CaveatKind.LINK_FAILED, " ".join(result.log.split())[:200])
        lower_bounds = {entry.mangled_name: caveat for entry in code.entries}
        return replace(code, link=Link(code.entries, None, (), lower_bounds, result.callee_registers))
    whole = _link_of(code, result, parts, modules, undefined, cubin, job)
    return replace(code, link=replace(whole, failures=_failures(whole, broken)))


def _reassembled(part: Compiled, module: Module, plan: Plan, job: Job) -> Compiled:
    """`module` is the part's PTX without the kernels that nvlink refused."""
    kept = (each for each in part.entries if module.origin(module.functions[each.mangled_name]))
    assembled = assemble(module.text, plan, job)
    return replace(part, ptx=module.text, entries=tuple(kept), relocatable=assembled, spilling_cubin=None)


def _failures(whole: Link, broken: dict[str, str]) -> tuple[StageFailure, ...]:
    """A file that does not compile matters only to the kernels that still lack a callee."""
    lacking = {name for name, why in whole.lower_bounds.items() if why.kind == CaveatKind.UNDEFINED_CALLEE}
    places = [entry.location for entry in whole.entries if entry.mangled_name in lacking]
    causes = [f"{os.path.basename(path)} does not compile: {cause}" for path, cause in broken.items()]
    return tuple(StageFailure(Stage.LINKING, cause, False, place) for place in places[:1] for cause in causes)


def _defines_any(module: Module, symbols: list[str]) -> bool:
    return any(
        symbol in module.functions
        or re.search(rf"\.visible[^;(]*\s{re.escape(symbol)}\b", module.declarations)
        for symbol in symbols
    )


def _reached(name: str, modules: list[Module]) -> tuple[set[str], bool]:
    """The functions that a kernel can get to in any file, and whether it calls through pointers."""
    found, waiting, indirect = set[str](), [name], False
    while waiting:
        current = waiting.pop()
        if module := next((each for each in modules if current in each.functions), None):
            new = module.reached(module.functions[current]) - found
            indirect = indirect or module.calls_indirectly(module.functions[current])
            found |= new
            waiting += new
    return found, indirect


def _link_of(
    code: DeviceCode,
    result: Linked,
    parts: list[Compiled],
    modules: list[Module],
    undefined: list[str],
    cubin: bytes | None,
    job: Job,
) -> Link:
    unlinked = {entry.mangled_name: entry.usage for entry in code.entries}
    usages = linked_usage(result.log, unlinked, reserved_in_link(code.arch))
    log = "\n".join(part.relocatable.log for part in reversed(parts) if part.relocatable)
    frames = frames_in(log)
    entries: list[Entry] = []
    lower_bounds = {}
    for entry in code.entries:
        reached, indirect = _reached(entry.mangled_name, modules)
        usage = replace(
            usages[entry.mangled_name], callees={n: frames[n] for n in sorted(reached) if n in frames}
        )
        missing = sorted(reached.intersection(undefined))
        names = demangle([*missing, *(spill.name for spill in usage.callee_spills())], job)
        spills = (
            CalleeSpill(names[s.name].short, s.store_bytes, s.load_bytes) for s in usage.callee_spills()
        )
        entries.append(replace(entry, usage=usage, callee_spills=tuple(spills)))
        if missing:
            lower_bounds[entry.mangled_name] = Caveat(CaveatKind.UNDEFINED_CALLEE, names[missing[0]].short)
        elif indirect:
            lower_bounds[entry.mangled_name] = Caveat(CaveatKind.INDIRECT_CALL)
    entries = with_demands(entries, modules, job, frame_sizes_in(log))
    return Link(tuple(entries), cubin, tuple(parts[1:]), lower_bounds)
