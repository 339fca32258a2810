"""What kernels keep in local memory: the lines that spill, and the objects that are no spills."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import TypeVar

from warpgauge.engine.build import Build
from warpgauge.engine.builder import Builder
from warpgauge.facts import LocalObject
from warpgauge.model import Location
from warpgauge.toolchain.assembler import assemble
from warpgauge.toolchain.cache import digest
from warpgauge.toolchain.compiled import Entry
from warpgauge.toolchain.disassembly import disassemble
from warpgauge.toolchain.local_memory import LocalMemory
from warpgauge.toolchain.names import demangle

Value = TypeVar("Value")


def local_objects(build: Build, builder: Builder) -> dict[str, list[LocalObject]]:
    """By mangled name."""
    entries = [entry for entry in build.entries if _stack_bytes(entry)]

    def find() -> dict[str, list[LocalObject]]:
        memory = LocalMemory(build.module, build.files.__contains__)
        found = {
            entry.mangled_name: [
                each
                for each in memory.objects(build.module.functions[entry.mangled_name])
                if each.size_bytes <= _stack_bytes(entry)  # else ptxas has put it in registers after all
            ]
            for entry in entries
        }
        names = demangle(
            {each.passed_to for objects in found.values() for each in objects if each.passed_to}, builder.job
        )
        return {
            kernel: [
                replace(each, passed_to=names[each.passed_to].short) if each.passed_to else each
                for each in objects
            ]
            for kernel, objects in found.items()
        }

    return (
        _remembered("local objects", build, builder, find)
        if entries and "__local_depot" in (build.compiled.ptx or "")
        else {}
    )


def _stack_bytes(entry: Entry) -> int:
    usage = entry.usage
    return max(
        usage.total_stack_bytes, sum(frame.stack_bytes for frame in (usage.frame, *usage.callees.values()))
    )


def spill_lines(build: Build, builder: Builder, names: Sequence[str]) -> dict[str, Counter[Location]]:
    """For each of these kernels, its spill instructions by the innermost line that is the user's."""
    callees = {
        entry.mangled_name: list(entry.usage.callees)
        for entry in build.entries
        if entry.mangled_name in names
    }

    def find() -> dict[str, Counter[Location]]:
        functions = {*callees, *(name for each in callees.values() for name in each)}
        listing, own = disassemble(_cubin(build, builder, names), functions, builder.job), build.files
        return {
            kernel: Counter(
                place
                for function in (kernel, *called)
                for instruction in listing.get(function, ())
                if instruction.is_spill
                and (place := next((each for each in instruction.places if each.path in own), None))
            )
            for kernel, called in callees.items()
        }

    return _remembered(("spill lines", names), build, builder, find) if names else {}


def _cubin(build: Build, builder: Builder, names: Sequence[str]) -> bytes:
    compiled = build.compiled
    if build.link and build.link.cubin:
        return build.link.cubin
    if compiled.relocatable:
        return compiled.relocatable.cubin
    if compiled.spilling_cubin:
        return compiled.spilling_cubin
    chosen = () if ".callprototype" in build.module.text else ("-e", ",".join(names))
    return assemble(build.module.text, build.plan, builder.job, *chosen).cubin


def _remembered(what: object, build: Build, builder: Builder, find: Callable[[], Value]) -> Value:
    parts = [build.compiled, *(build.link.partners if build.link else ())]
    key = what, build.plan.finish, build.plan.programs, digest(*(part.ptx for part in parts))
    known: Value | None = builder.compiler.store.get(key)
    if known is None:
        known = find()
        builder.compiler.store.put(key, known, {}, builder.job.settings.cache_mb)
    return known
