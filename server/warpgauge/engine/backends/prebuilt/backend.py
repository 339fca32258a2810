"""The figures of what is already built: PTX, cubins, fatbins, objects, libraries, executables and wheels."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from pathlib import Path

from warpgauge.base.scratch import scratch
from warpgauge.binary.containers import EmbeddedCode, extracted
from warpgauge.engine.artifact import Artifact
from warpgauge.engine.backends.backend import Backend, Request
from warpgauge.engine.backends.prebuilt.contents import Contents, Definition
from warpgauge.engine.backends.prebuilt.ptx import target_of
from warpgauge.engine.figures import running_on, with_short_names
from warpgauge.model import ArchOrigin, Body, Compilation, Emptiness, Kernel, MissingCode, WarpgaugeError
from warpgauge.occupancy.architectures import (
    arch_name,
    arch_number,
    base_arch,
    is_known,
    known_and_unknown,
    unknown_notes,
)
from warpgauge.occupancy.compatibility import arch_of, code_run_by, is_ptx_code
from warpgauge.source.units import Language


class PrebuiltBackend(Backend):
    languages = (Language.PTX, Language.BINARY)

    def first_artifact(self, request: Request) -> Artifact:
        path, job = request.unit.path, request.job
        asked, unknown = known_and_unknown(job.settings.arch)
        with scratch() as folder:
            if request.unit.language == Language.PTX:
                held = [EmbeddedCode(Path(path), target_of(path, job), is_ptx=True)]
            else:
                held = extracted(path, folder, job)
            readable = [piece for piece in held if is_known(piece.arch)]
            if not asked or not readable:
                unknown = list(dict.fromkeys(piece.arch for piece in held if piece not in readable))
            if not readable:
                raise WarpgaugeError(
                    f"{path} holds code only for {', '.join(unknown)}, which this warpgauge does not know"
                )
            contents = Contents(request.project.snapshot, readable, self.cache, job)
            if asked:
                found = [_run_by(arch, contents) for arch in dict.fromkeys(map(arch_name, asked))]
            else:
                codes = [code for code in contents.codes if not is_ptx_code(code)] or contents.codes
                found = [_as_built(code, contents) for code in codes]
        by_arch = {each.compilation.arch: each for each in found}
        first, *others = (
            replace(
                each,
                compilation=replace(each.compilation, notes=each.compilation.notes + unknown_notes(unknown)),
            )
            for each in sorted(by_arch.values(), key=lambda each: each.compilation.has_no_code)
        )
        return replace(first, other_architectures=lambda: others)

    def in_report_order(self, compilations: Sequence[Compilation]) -> Sequence[Compilation]:
        return sorted(compilations, key=lambda each: (each.has_no_code, -arch_number(each.arch)))


def _kernels(code: str, contents: Contents, arch: str = "") -> dict[Definition, Kernel]:
    kernels = contents.figures(code, arch).kernels
    return {
        definition: _with_emptiness(kernel, definition, contents)
        for definition, kernel in zip(kernels, with_short_names(list(kernels.values())), strict=True)
    }


def _with_emptiness(kernel: Kernel, definition: Definition, contents: Contents) -> Kernel:
    if kernel.body == Body.WORKS:
        return kernel
    with_body = next(
        (code for code in contents.holders[definition] if contents.stores(definition, code)), None
    )
    is_empty = with_body or kernel.body == Body.TRAPS
    return replace(kernel, emptiness=Emptiness(with_body and arch_of(with_body))) if is_empty else kernel


def _distinct(kernels: Iterable[Kernel]) -> tuple[Kernel, ...]:
    """Each file that uses a template's instance has a copy of it."""
    return tuple(dict.fromkeys(kernels))


def _as_built(code: str, contents: Contents) -> Artifact:
    return Artifact(contents.figures(code).compilation, _distinct(_kernels(code, contents).values()))


def _run_by(arch: str, contents: Contents) -> Artifact:
    """A library's files may be built for different targets, so each kernel has its own answer."""

    def chosen(held: Collection[str]) -> str | None:
        return arch if arch in held else code_run_by(base_arch(arch), held)

    code_of = {definition: chosen(held) for definition, held in contents.holders.items()}
    codes = list(dict.fromkeys(filter(None, code_of.values() or [chosen(contents.codes)])))
    is_own = len(codes) == 1 and not is_ptx_code(codes[0]) and base_arch(codes[0]) == base_arch(arch)
    name = codes[0] if is_own else arch
    kernels = _distinct(
        replace(running_on(kernel, name), code=code)
        for code in codes
        for definition, kernel in _kernels(code, contents, arch).items()
        if code_of[definition] == code
    )
    # Machine code is quicker to read than PTX is to assemble.
    listed_in = {
        definition: min(held, key=is_ptx_code)
        for definition, held in contents.holders.items()
        if not code_of[definition]
    }
    lacking = _distinct(
        replace(kernel, held_codes=tuple(sorted(contents.holders[definition], key=is_ptx_code)))
        for code in dict.fromkeys(listed_in.values())
        for definition, kernel in _kernels(code, contents).items()
        if listed_in.get(definition) == code
    )
    if codes:
        compilation = contents.figures(codes[0], arch).compilation
        origin = compilation.arch_from if is_own else ArchOrigin.CHOSEN
        compilation = replace(compilation, arch=name, arch_from=origin)
    else:
        other = contents.figures(next(iter(listed_in.values()), contents.codes[0])).compilation
        compilation = replace(other, arch=name, arch_from=ArchOrigin.CHOSEN, code="", notes=())
    if lacking or not codes:
        compilation = replace(compilation, missing_code=MissingCode(kernels=lacking))
    return Artifact(compilation, kernels)
