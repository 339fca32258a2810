"""One compile from end to end, by the quickest way that gives exactly nvcc's figures."""

from __future__ import annotations

import os
import re
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import lru_cache

from warpgauge.base.cache import Cache
from warpgauge.base.jobs import Job
from warpgauge.binary.names import demangle
from warpgauge.model import CalleeSpill, Location
from warpgauge.ptx.module import Module
from warpgauge.source.line_markers import lines_in, user_file_test
from warpgauge.toolchain.assembler import Assembler, CompileFailure
from warpgauge.toolchain.compiled import Compiled, Entry, SetAside
from warpgauge.toolchain.fast.head_start import HeadStart
from warpgauge.toolchain.fast.line_shift import Numbering, code_lines, line_dependent, shifted
from warpgauge.toolchain.front_end import FrontEnd, HostFrontEnd, Preprocessed
from warpgauge.toolchain.options import is_relocatable
from warpgauge.toolchain.plan import Plan, Side, plan_for
from warpgauge.toolchain.staging import Staged, stage
from warpgauge.toolchain.translation import translate
from warpgauge.toolchain.unit import Unit
from warpgauge.toolchain.usage import Usage

_QUICK_ENOUGH_TO_PROVE_NS = 3 * 10**9  # checking the waiting compilers compiles the file again
_SPILLS = re.compile(r"[1-9]\d* bytes spill stores")


@dataclass(frozen=True)
class HostCode:
    """The C++ that nvcc would hand to the host compiler, with markers that name the user's lines."""

    text: str
    plan: Plan
    set_aside: SetAside | None
    files: frozenset[str]  # every file that was read
    is_quick: bool = False  # made without cudafe++


class Compiler:
    def __init__(self, cache: Cache, many_files: bool = False) -> None:
        self.cache, self._many_files = cache, many_files
        self._assembler = Assembler()
        self._head_start = HeadStart(cache)

    def close(self) -> None:
        self._head_start.close()

    def plan(self, unit: Unit, job: Job, side: Side = Side.DEVICE) -> Plan:
        return plan_for(unit, side, job, self.cache)

    def cached(self, unit: Unit, job: Job, editing: bool = False) -> Compiled | None:
        code, numbering = code_lines(stage(unit, editing).originals)
        return self._cached(cache_key("compiled", unit, self.plan(unit, job), code), numbering)

    def compile(self, unit: Unit, job: Job, *, editing: bool = False, fresh: bool = False) -> Compiled:
        """Compile a unit. `editing`: more edits of `unit.focus` will follow. `fresh`: reuse no results."""
        plan, staged = self.plan(unit, job), stage(unit, editing)
        code, numbering = code_lines(staged.originals)
        key = cache_key("compiled", unit, plan, code)
        if not fresh and (known := self._cached(key, numbering)):
            return known
        started = time.time_ns()
        reuse = editing and not fresh
        front_end = FrontEnd(plan, job)
        if reuse:
            front_end = self._head_start.front_end(plan, job, _user_test(unit, plan))
        elif self._many_files:
            front_end = self._head_start.shared(plan, job, plan)
        try:
            source = front_end.preprocess(staged)
        except CompileFailure as failed:
            return Compiled(None, errors=failed.errors, files=staged.absent | staged.reached)
        compiled = self._translate_and_assemble(unit, front_end, source, staged, reuse)
        read = files_behind(source.files, unit, plan, staged)
        self.cache.put_unless_changed(key, (compiled, numbering), read, started, job.settings.cache_mb)
        if self._many_files and compiled.ptx and time.time_ns() - started < _QUICK_ENOUGH_TO_PROVE_NS:
            with suppress(CompileFailure):
                self._head_start.prove(plan, stage(unit, cut=True), compiled.ptx, job, _user_test(unit, plan))
        return compiled

    def _cached(self, key: object, numbering: Numbering) -> Compiled | None:
        known = self.cache.get(key)
        return shifted(*known, numbering) if known else None  # type: ignore[call-arg]

    def _translate_and_assemble(
        self, unit: Unit, front_end: FrontEnd, source: Preprocessed, staged: Staged, reuse: bool
    ) -> Compiled:
        plan, job = front_end.plan, front_end.job
        own = unit.path, unit.focus
        is_users = user_file_test(plan.system_folders, own)
        files = frozenset(filter(is_users, source.files))
        try:
            ptx, errors, set_aside = translate(front_end, source, is_users)
            module = Module(ptx)
            usages, assembled = self._assembler.usage(module, plan, job, reuse)
        except CompileFailure as failed:
            return Compiled(None, errors=failed.errors, files=files)
        expanded = [*_user_lines(source.head, plan.system_folders, own), *lines_in(source.rest, is_users)]
        return Compiled(
            ptx=ptx,
            entries=entries_of(module, usages, is_users, job),
            errors=errors,
            set_aside=set_aside,
            files=files,
            kernel_lines=frozenset(
                Location(path, line) for path, line, text in expanded if b"((global))" in text
            ),
            relocatable=assembled if is_relocatable(unit.options) else None,
            spilling_cubin=assembled.cubin if assembled and _SPILLS.search(assembled.log) else None,
            line_dependent=line_dependent(expanded, staged.originals),
        )

    def warm_up(self, unit: Unit, ptx: str, job: Job, *, pruned: bool) -> None:
        """Start compilers that read the headers and wait for the next edit. `ptx` is the unit's PTX."""
        plan = self.plan(unit, job)
        prepare = self._head_start.prune if pruned else self._head_start.warm_up
        with suppress(CompileFailure):
            prepare(plan, stage(unit, cut=True), ptx, job, _user_test(unit, plan))

    def host_codes(self, unit: Unit, job: Job) -> Iterator[HostCode]:
        """The host code made without cudafe++, which GCC may refuse, then cudafe++'s version.

        Raises CompileFailure if the host code cannot be made.
        """
        from warpgauge.toolchain.launches.plain_host import plain_host_code

        plan = self.plan(unit, job, Side.HOST)
        front_end = HostFrontEnd(plan, job)
        reader = self._head_start.shared(plan, job, self.plan(unit, job)) if self._many_files else front_end
        apart = reader.preprocess(stage(unit, cut=False))
        source = replace(apart, head=b"", rest=apart.head + apart.rest)
        if not unit.missing_headers and (plain := plain_host_code(source.rest, _user_test(unit, plan))):
            yield HostCode(plain, plan, None, source.files, is_quick=True)
        text, _, set_aside = translate(front_end, source, _user_test(unit, plan))
        yield HostCode(text, plan, set_aside, source.files)


def files_behind(read: frozenset[str], unit: Unit, plan: Plan, staged: Staged) -> set[str]:
    """The files whose change outdates a cached result: those read from disk, and missing headers."""
    missing_paths = {
        os.path.join(each, name) for each in plan.system_folders for name in unit.missing_headers
    }
    return {*(read - staged.originals.keys()), *staged.absent, *missing_paths}


def cache_key(kind: str, unit: Unit, plan: Plan, code: dict[str, str]) -> object:
    return (
        kind,
        plan.preprocess,
        plan.translate,
        plan.finish,
        plan.programs,
        plan.search_path,
        unit.missing_headers,
        code,
    )


@lru_cache(maxsize=2)
def _user_lines(head: bytes, system: tuple[str, ...], own: tuple[str, ...]) -> list[tuple[str, int, bytes]]:
    """The user's lines in the preprocessed headers. Cached: those are megabytes long and seldom change."""
    return list(lines_in(head, user_file_test(system, own)))


def _user_test(unit: Unit, plan: Plan) -> Callable[[str], bool]:
    return user_file_test(plan.system_folders, (unit.path, unit.focus))


def entries_of(
    module: Module, usages: dict[str, Usage], is_users: Callable[[str], bool], job: Job
) -> tuple[Entry, ...]:
    origins = {name: module.origin(module.functions[name]) for name in usages if "__warpgauge_" not in name}
    shown = {name: origin for name, origin in origins.items() if origin and is_users(origin[0])}
    spills = {name: _spills_of_callees(module, name, usages[name]) for name in shown}
    names = demangle([*shown, *(spill.name for each in spills.values() for spill in each)], job)
    entries = [
        Entry(
            mangled_name=name,
            name=names[name],
            location=Location(*origin),
            usage=replace(usages[name], constant_bytes=usages[name].constant_bytes or module.constant_bytes),
            bounds=module.functions[name].bounds,
            callee_spills=tuple(replace(spill, name=names[spill.name].short) for spill in spills[name]),
            uses_dynamic_shared=module.uses_dynamic_shared(module.functions[name]),
            launches_kernels=module.launches_kernels(module.functions[name]),
            ptx_bytes=len(module.functions[name].body),
        )
        for name, origin in shown.items()
    ]
    return tuple(sorted(entries, key=_reading_order))


def _spills_of_callees(module: Module, name: str, usage: Usage) -> list[CalleeSpill]:
    """The callees' spills, without uncalled virtual functions, which ptxas lists for any object made."""
    kernel, spills = module.functions[name], usage.callee_spills()
    if not spills or module.calls_indirectly(kernel):
        return spills
    return [
        each for each in spills if each.name in module.reached(kernel) or each.name not in module.functions
    ]


def _reading_order(entry: Entry) -> tuple[str, int, str]:
    """A sort key by position, then by name with numbers in order: relax<8> comes before relax<64>."""
    return (
        entry.location.path,
        entry.location.line,
        re.sub(r"\d+", lambda m: m[0].zfill(12), entry.name.signature),
    )
