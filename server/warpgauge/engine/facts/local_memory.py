"""What kernels keep in local memory: the lines that spill, and the objects that are no spills."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from warpgauge.base.cache import digest
from warpgauge.base.jobs import Job
from warpgauge.binary.disassembly import Instruction, disassemble
from warpgauge.binary.names import demangle
from warpgauge.engine.artifact import Build
from warpgauge.engine.backends.nvcc.backend import Builder
from warpgauge.model import Location
from warpgauge.model.facts import LocalObject, LocalUse
from warpgauge.occupancy.architectures import arch_number
from warpgauge.ptx.local_memory import LocalMemory
from warpgauge.toolchain.assembler import LONGEST_ARGUMENT, assemble
from warpgauge.toolchain.compiled import Entry
from warpgauge.toolchain.options import is_debug

_FIRST_THAT_NVDISASM_READS = 75
_LOCAL_ACCESS = re.compile(r"\b(?:LDL|STL)\b")


def local_use(build: Build, builder: Builder, spilling: Sequence[str]) -> LocalUse:
    """`spilling` names the kernels whose spilling lines are wanted."""
    if not spilling and not any(map(_stack_bytes, build.entries)):
        return LocalUse()
    parts = [build.compiled, *(build.link.partners if build.link else ())]
    key = "local use", spilling, build.plan.finish, build.plan.programs, digest(*(part.ptx for part in parts))
    known: LocalUse | None = builder.compiler.store.get(key)
    if known is None:
        known = _local_use(build, spilling, builder.job)
        builder.compiler.store.put(key, known, {}, builder.job.settings.cache_mb)
    return known


def _local_use(build: Build, spilling: Sequence[str], job: Job) -> LocalUse:
    memory, objects, doubtful = LocalMemory(build.module, build.files.__contains__), {}, []
    # A debug build keeps every array in local memory, whatever the code does.
    for entry in () if is_debug(build.unit.options) else filter(_stack_bytes, build.entries):
        function = build.module.functions[entry.mangled_name]
        if found := [each for each in memory.objects(function) if each.size_bytes <= _stack_bytes(entry)]:
            objects[entry.mangled_name] = found
            # ptxas moves some arrays to registers. Unless the sizes rule that out, the machine code tells.
            spills = entry.usage.frame.spill_store_bytes or entry.callee_spills
            if spills or _stack_bytes(entry) < memory.frame_bytes(function):
                doubtful.append(entry.mangled_name)
    code = _machine_code(build, {*spilling, *doubtful}, job)
    for name in doubtful:
        objects[name] = [each for each in objects[name] if _is_accessed(each, code.get(name, []))]
    callees = demangle(
        {each.passed_to for found in objects.values() for each in found if each.passed_to}, job
    )
    for found in objects.values():
        found[:] = [
            replace(each, passed_to=each.passed_to and callees[each.passed_to].short) for each in found
        ]
    return LocalUse(
        {name: _spill_lines(code[name], build.files) for name in spilling if name in code}, objects
    )


def _stack_bytes(entry: Entry) -> int:
    usage = entry.usage
    return max(
        usage.total_stack_bytes, sum(frame.stack_bytes for frame in (usage.frame, *usage.callees.values()))
    )


def _is_accessed(found: LocalObject, code: list[Instruction]) -> bool:
    lines = {each.places[:1] for each in code if not each.is_spill and _LOCAL_ACCESS.search(each.text)}
    return bool(found.passed_to) or any((place,) in lines for place in found.indexed_at)


def _spill_lines(code: list[Instruction], own: frozenset[str]) -> Counter[Location]:
    """Each spill counts for the innermost line that is the user's."""
    places = (
        next((place for place in each.places if place.path in own), None) for each in code if each.is_spill
    )
    return Counter(filter(None, places))


def _machine_code(build: Build, kernels: set[str], job: Job) -> dict[str, list[Instruction]]:
    """Of each kernel and its callees."""
    parts = {
        e.mangled_name: [e.mangled_name, *e.usage.callees] for e in build.entries if e.mangled_name in kernels
    }
    if not parts or arch_number(build.unit.target.arch) < _FIRST_THAT_NVDISASM_READS:
        return {}
    listing = disassemble(
        _cubin(build, list(parts), job), (name for each in parts.values() for name in each), job
    )
    return {
        kernel: [each for name in names for each in listing.get(name, ())] for kernel, names in parts.items()
    }


def _cubin(build: Build, kernels: list[str], job: Job) -> bytes:
    compiled = build.compiled
    if build.link and build.link.cubin:
        return build.link.cubin
    if compiled.relocatable:
        return compiled.relocatable.cubin
    if compiled.spilling_cubin:
        return compiled.spilling_cubin
    listed = ",".join(kernels)
    whole = ".callprototype" in build.module.text or len(listed) > LONGEST_ARGUMENT
    return assemble(build.module.text, build.plan, job, *(() if whole else ("-e", listed))).cubin
