"""One file compiled for one architecture: with the guesses that it needs, and linked if it must be."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

from warpgauge.base.jobs import Job
from warpgauge.engine.figures import kernel_of
from warpgauge.model import Accuracy, Kernel
from warpgauge.project.project import Recipe
from warpgauge.ptx.module import Module
from warpgauge.toolchain.assembler import assemble
from warpgauge.toolchain.compiled import Compiled, Entry
from warpgauge.toolchain.messages import Message
from warpgauge.toolchain.plan import Plan
from warpgauge.toolchain.unit import Unit


@dataclass(frozen=True)
class Link:
    """The device link of relocatable code."""

    entries: tuple[Entry, ...]
    cubin: bytes | None  # None where callees are missing, so that the code cannot be loaded
    partners: tuple[Compiled, ...] = ()  # the other files that went into it
    lower_bounds: Mapping[str, str] = field(default_factory=dict)  # by mangled name: why it is one


@dataclass(frozen=True)
class Build:
    recipe: Recipe
    unit: Unit
    plan: Plan
    compiled: Compiled
    missing: tuple[Message, ...] = ()  # the includes that were compiled as empty
    link: Link | None = None

    @property
    def entries(self) -> tuple[Entry, ...]:
        return self.link.entries if self.link else self.compiled.entries

    @property
    def failed(self) -> bool:
        return self.compiled.ptx is None

    @property
    def files(self) -> frozenset[str]:
        partners = self.link.partners if self.link else ()
        return self.compiled.files.union(*(partner.files for partner in partners))

    def has_kernels_in(self, path: str) -> bool:
        return any(entry.location.path == path for entry in self.entries)

    @cached_property
    def module(self) -> Module:
        return Module(self.compiled.ptx or "")

    def cubin(self, job: Job) -> bytes | None:
        """The code that the figures are about. It runs ptxas, so ask once."""
        if self.link or self.compiled.ptx is None:
            return self.link.cubin if self.link else None
        return assemble(self.compiled.ptx, self.plan, job).cubin

    def kernels(self) -> tuple[Kernel, ...]:
        return tuple(self._marked(kernel_of(entry, self.unit.target.arch)) for entry in self.entries)

    def _marked(self, kernel: Kernel) -> Kernel:
        if self.link and (reason := self.link.lower_bounds.get(kernel.mangled_name)):
            return replace(kernel, accuracy=Accuracy.LOWER_BOUND, caveat=reason)
        if self.recipe.doubt:
            return replace(kernel, accuracy=Accuracy.APPROXIMATE, caveat=self.recipe.doubt)
        return kernel
