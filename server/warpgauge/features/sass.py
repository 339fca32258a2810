"""A kernel's machine code or PTX, each line with the source line that it came from."""

from __future__ import annotations

import functools
import os
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

from warpgauge.base.cache import Cache
from warpgauge.base.jobs import Job
from warpgauge.binary.comparing import hunks
from warpgauge.binary.disassembly import OLDEST_DISASSEMBLED
from warpgauge.binary.names import demangle
from warpgauge.engine.analysis import Analysis
from warpgauge.engine.analyzer import Analyzer
from warpgauge.engine.facts.machine_code import machine_code
from warpgauge.engine.recall import Result
from warpgauge.features.kernel_choice import listed
from warpgauge.features.matching import matched
from warpgauge.features.past import Past, past_at
from warpgauge.model import CodeLine, Kernel, Location, Stage, WarpgaugeError
from warpgauge.model.machine_code import CodeChange
from warpgauge.occupancy.architectures import arch_number
from warpgauge.ptx.module import Module
from warpgauge.ptx.positions import by_position
from warpgauge.source.text import Lines


def change_since(
    ref: str, analyzer: Analyzer, analysis: Analysis, kernel: Kernel, as_ptx: bool, job: Job
) -> CodeChange:
    name = os.path.basename(analysis.snapshot.path)
    with past_at(ref, analysis.snapshot.path, job.under(analysis.settings)) as past:
        if not past.has(analysis.snapshot.path):
            raise WarpgaugeError(f"{name} is not in {ref}")
        snapshot = past.with_its_build(Result.of(analysis), job)
        figures = functools.partial(analyzer.analyze, job=job, until=Stage.FIGURES)
        earlier = past.analyze(snapshot, figures)
        if earlier.report.arch != kernel.arch:
            snapshot = replace(snapshot, options={**snapshot.options, "arch": kernel.arch})
            earlier = past.analyze(snapshot, figures)
        if earlier.report.failed:
            raise WarpgaugeError(f"{name} does not compile as {ref} has it")
        return _change(past, earlier, analysis, kernel, as_ptx, analyzer.cache, job)


def _change(
    past: Past, earlier: Analysis, analysis: Analysis, kernel: Kernel, as_ptx: bool, cache: Cache, job: Job
) -> CodeChange:
    ref, original = past.ref, past.tree.original
    olds = earlier.report.kernels
    pairs = matched(
        analysis.report.kernels,
        olds,
        lambda k: k.signature,
        lambda k: k.name,
        lambda k: (original(k.path), k.name.partition("<")[0]),
    )
    index = pairs.get(analysis.report.kernels.index(kernel))
    if index is None:
        raise WarpgaugeError(f"{ref} has no kernel {kernel.name}; it has {listed(olds) or 'none'}")
    old = listing(earlier, olds[index], as_ptx, cache, job)
    new = listing(analysis, kernel, as_ptx, cache, job)
    old = [
        replace(each, place=each.place and replace(each.place, path=original(each.place.path)))
        for each in old
    ]
    return CodeChange(ref, as_ptx, olds[index], kernel, old, new, hunks(old, new))


def listing(analysis: Analysis, kernel: Kernel, as_ptx: bool, cache: Cache, job: Job) -> list[CodeLine]:
    code, job = analysis.code_with(kernel), job.under(analysis.settings)
    files = code.files | {kernel.path}

    def own_places(places: Sequence[Location]) -> tuple[Location, ...]:
        return tuple(place for place in places if place.line and place.path in files)

    if as_ptx:
        lines = list(_ptx(code.module, kernel, own_places))
    elif arch_number(kernel.arch) < OLDEST_DISASSEMBLED:
        raise WarpgaugeError(
            f"machine code needs sm_{OLDEST_DISASSEMBLED} or later, as NVIDIA's disassembler does not read "
            f"{kernel.arch}; choose a later architecture with --arch, or ask for the PTX with --ptx"
        )
    else:
        lines = [
            CodeLine(
                text=each.text,
                place=next(iter(own_places(each.places)), None),
                callers=own_places(each.places)[1:],
                offset=each.offset,
                label=each.label,
                function=None if each.function == kernel.mangled_name else each.function,
                live_registers=live,
                is_spill=each.is_spill,
            )
            for each, live in machine_code(code, [kernel], cache, job)[kernel.mangled_name]
            if each.text != "NOP" or live
        ]
    names = demangle({line.function for line in lines if line.function}, job)
    lines_of = functools.cache(lambda path: Lines(analysis.written(path)))
    return [
        replace(
            line,
            function=line.function and names[line.function].short,
            source=lines_of(line.place.path)[line.place.line].strip() if line.place else "",
        )
        for line in lines
    ]


def _ptx(
    module: Module, kernel: Kernel, own_places: Callable[[Sequence[Location]], tuple[Location, ...]]
) -> Iterator[CodeLine]:
    """The PTX lines. Code inlined from a library's header is attributed to the user's line that called it."""
    for function in module.with_callees(module.functions[kernel.mangled_name]):
        own: tuple[Location, ...] = ()
        callee = None if function.is_entry else function.name
        for code, places in by_position(function.header + function.body, module.files):
            own = own_places(places) or own
            for text in filter(str.strip, code.split("\n")):
                yield CodeLine(
                    text.expandtabs(4).rstrip(), next(iter(own), None), function=callee, callers=own[1:]
                )
