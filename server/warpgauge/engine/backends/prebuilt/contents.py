"""The pieces of code in a binary or a PTX file, and which of them each kernel has."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from warpgauge.base.cache import Cache
from warpgauge.base.jobs import Job
from warpgauge.base.parallel import in_parallel
from warpgauge.binary.bodies import LARGEST_STUB_BYTES, body_in, stores
from warpgauge.binary.containers import EmbeddedCode
from warpgauge.binary.cubin import read_cubin
from warpgauge.binary.disassembly import disassemble, disassemble_together
from warpgauge.engine.backends.prebuilt.cubins import cubin_figures
from warpgauge.engine.backends.prebuilt.ptx import module_in, ptx_figures
from warpgauge.model import Body, Caveat, CaveatKind, Compilation, Kernel, Snapshot, WarpgaugeError
from warpgauge.occupancy.compatibility import arch_of, as_ptx, is_ptx_code
from warpgauge.ptx import bodies as ptx_bodies


class Definition(NamedTuple):
    """A kernel of one source file. Static kernels of several files may share a name."""

    folder: Path
    fatbin: int
    mangled_name: str

    @classmethod
    def of(cls, piece: EmbeddedCode, mangled_name: str) -> Definition:
        return cls(piece.path.parent, piece.fatbin, mangled_name)


class Figures(NamedTuple):
    compilation: Compilation
    kernels: dict[Definition, Kernel]


class Contents:
    """Each piece's figures are worked out once, however many GPUs run it."""

    def __init__(self, snapshot: Snapshot, pieces: Iterable[EmbeddedCode], cache: Cache, job: Job) -> None:
        self._snapshot, self._cache, self._job = snapshot, cache, job
        self._pieces: dict[str, list[EmbeddedCode]] = {}  # by code
        self._small: dict[str, list[tuple[EmbeddedCode, str, bool]]] = {}  # the kernels that may be stubs
        self._bodies: dict[str, dict[Definition, Body]] = {}
        self._figures: dict[tuple[str, str], Figures] = {}
        self.holders: dict[Definition, dict[str, EmbeddedCode]] = {}  # by code
        for piece in pieces:
            code, names = self._read_ptx(piece) if piece.is_ptx else self._read_cubin(piece)
            self._pieces.setdefault(code, []).append(piece)
            for name in names:
                self.holders.setdefault(Definition.of(piece, name), {})[code] = piece

    @property
    def codes(self) -> list[str]:
        return list(self._pieces)

    def _read_ptx(self, piece: EmbeddedCode) -> tuple[str, Sequence[str]]:
        code, module = as_ptx(piece.arch), module_in(piece.path, self._job)
        self._bodies.setdefault(code, {}).update(
            {Definition.of(piece, each.name): ptx_bodies.body_of(module, each) for each in module.entries}
        )
        return code, [each.name for each in module.entries]

    def _read_cubin(self, piece: EmbeddedCode) -> tuple[str, Sequence[str]]:
        try:
            cubin = read_cubin(piece.path.read_bytes())
        except WarpgaugeError as error:
            raise WarpgaugeError(f"{self._snapshot.path}: {error}") from error
        code = cubin.target(piece.arch)
        self._small.setdefault(code, []).extend(
            (piece, name, not cubin.is_relocatable)
            for name, kernel in cubin.kernels.items()
            if kernel.code_bytes <= LARGEST_STUB_BYTES
        )
        return code, list(cubin.kernels)

    def _body(self, definition: Definition, code: str) -> Body:
        if code not in self._bodies:
            self._bodies[code], small = {}, self._small[code]
            cubins = {piece: piece.path.read_bytes() for piece, _, _ in small}
            with suppress(WarpgaugeError):  # nvdisasm has dropped the oldest architectures
                listings = disassemble_together(
                    [(cubins[piece], name) for piece, name, _ in small], code, self._job
                )
                for (piece, name, is_linked), instructions in zip(small, listings, strict=True):
                    body = body_in(instructions, calls_only_to_report=is_linked)
                    self._bodies[code][Definition.of(piece, name)] = body
        return self._bodies[code].get(definition, Body.WORKS)

    def stores(self, definition: Definition, code: str) -> bool:
        """Whether the kernel surely has a body there. PTX and machine code differ too much in all else."""
        if self._body(definition, code) != Body.WORKS:
            return False
        piece, name = self.holders[definition][code], definition.mangled_name
        if piece.is_ptx:
            module = module_in(piece.path, self._job)
            return ptx_bodies.stores(module, module.functions[name])
        with suppress(WarpgaugeError):
            return stores(disassemble(piece.path.read_bytes(), [name], self._job).get(name, ()))
        return False

    def figures(self, code: str, arch: str = "") -> Figures:
        """PTX is assembled for `arch`, or else for its own target."""
        key, pieces = (code, arch if is_ptx_code(code) else ""), self._pieces[code]
        if key not in self._figures:
            compilations, kernels = [], {}
            outcomes = in_parallel(pieces, lambda piece, job: self._of(piece, key[1], job), self._job)
            for piece, outcome in zip(pieces, outcomes, strict=True):
                if isinstance(outcome, WarpgaugeError):
                    raise outcome
                compilations.append(replace(outcome[0], code=code, built=tuple(self.codes)))
                for kernel in outcome[1]:
                    definition = Definition.of(piece, kernel.mangled_name)
                    kernels[definition] = replace(kernel, body=self._body(definition, code))
            self._figures[key] = Figures(compilations[0], kernels)
        return self._figures[key]

    def _of(self, piece: EmbeddedCode, arch: str, job: Job) -> tuple[Compilation, list[Kernel]]:
        path = self._snapshot.path
        if not piece.is_ptx:
            try:
                return cubin_figures(path, piece, job)
            except WarpgaugeError as error:
                raise WarpgaugeError(f"{path}: {error}") from error
        target = arch_of(piece.arch) if piece.arch.endswith("a") else arch
        compilation, kernels = ptx_figures(self._snapshot, piece.path, target, self._cache, job)
        caveats = [] if str(piece.path) == path else [Caveat(CaveatKind.JUST_IN_TIME)]
        return compilation, [kernel.with_caveats(*caveats) for kernel in kernels]
