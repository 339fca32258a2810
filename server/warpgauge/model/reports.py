"""What goes into an analysis, and what comes out."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field

from warpgauge.model.findings import Finding
from warpgauge.model.kernels import Gpu, Kernel, Template
from warpgauge.model.launches import Launch
from warpgauge.model.machine_code import LiveRegisters


@dataclass(frozen=True)
class Compilation:
    """One run of the compiler, and where its flags came from."""

    path: str
    arch: str
    compiler: str
    flags: tuple[str, ...]
    flags_from: str
    arch_from: str = ""
    command: tuple[str, ...] = ()  # plain nvcc, giving the same figures
    dropped_flags: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()
    debug: bool = False
    register_cap: int | None = None  # -maxrregcount
    failed: bool = False  # there are no figures


@dataclass(frozen=True)
class Snapshot:
    """A file to analyse, and all that the user has said about it."""

    path: str
    texts: Mapping[str, str] = field(default_factory=dict)  # by path; these stand in for the disk
    options: Mapping[str, object] = field(default_factory=dict)  # these override warpgauge.toml
    flags: tuple[str, ...] = ()  # typed on the command line, and so never filtered
    roots: tuple[str, ...] = ()  # the editor's workspace folders


@dataclass(frozen=True)
class Report:
    """What is known about one snapshot so far. The architecture that hints show comes first."""

    path: str
    compilations: tuple[Compilation, ...] = ()
    kernels: tuple[Kernel, ...] = ()
    launches: tuple[Launch, ...] = ()
    diagnostics: tuple[Finding, ...] = ()
    not_instantiated: tuple[Template, ...] = ()
    provisional: bool = False  # from a shortcut; holds only the kernels that were edited
    explained: bool = False  # launches and the findings about kernels are in
    compared_with: str | None = None
    live: tuple[LiveRegisters, ...] | None = None  # None until they are counted
    gpu: Gpu | None = None
    dependencies: frozenset[str] = frozenset()  # the project's files that the figures depend on

    @property
    def arch(self) -> str | None:
        return self.compilations[0].arch if self.compilations else None

    @property
    def failed(self) -> bool:
        return bool(self.compilations) and self.compilations[0].failed
