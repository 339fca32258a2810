"""A report, with what later stages and commands need in order to go on from it."""

from __future__ import annotations

from dataclasses import dataclass

from warpgauge.base.files import text_or_nothing
from warpgauge.engine.artifact import Build
from warpgauge.engine.backends.nvcc.backend import Builder
from warpgauge.model import Compilation, Report, Snapshot, Template
from warpgauge.settings import Settings
from warpgauge.source.signatures import signatures
from warpgauge.toolchain.options import is_debug, register_cap


@dataclass(frozen=True)
class Analysis:
    snapshot: Snapshot  # its texts hold the file itself
    builder: Builder
    builds: tuple[Build, ...]  # in the order of the report's compilations
    report: Report

    @property
    def settings(self) -> Settings:
        return self.builder.project.settings

    def text_of(self, path: str) -> str:
        texts = self.snapshot.texts
        return texts[path] if path in texts else text_or_nothing(path)


def compilation_of(build: Build, arch_from: str) -> Compilation:
    unit, recipe = build.unit, build.recipe
    return Compilation(
        path=unit.path,
        arch=unit.target.arch,
        compiler=unit.toolchain.version,
        flags=tuple(map(str, unit.options)),
        flags_from=recipe.flags_from,
        arch_from=arch_from,
        command=unit.command,
        dropped_flags=tuple(map(str, recipe.dropped)),
        notes=recipe.notes,
        debug=is_debug(unit.options),
        register_cap=register_cap(unit.options),
        failed=build.failed,
    )


def not_instantiated(build: Build) -> tuple[Template, ...]:
    """Nothing is claimed where host code was removed, since a launch may have gone with it."""
    if build.compiled.set_aside and build.compiled.set_aside.removed:
        return ()
    path, text = build.unit.focus, build.unit.texts[build.unit.focus]
    compiled = {entry.location.line for entry in build.entries if entry.location.path == path}
    seen = {location.line for location in build.compiled.kernel_lines if location.path == path}
    return tuple(
        Template(signature.name, path, signature.line)
        for signature in signatures(text)
        if signature.is_template
        and signature.line not in compiled
        and seen.intersection(range(text.count("\n", 0, signature.span.start) + 1, signature.line + 1))
    )
