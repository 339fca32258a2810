"""Makes Builds for one snapshot."""

from __future__ import annotations

import os
from collections.abc import Mapping
from dataclasses import dataclass, replace

from warpgauge.base.files import read_text, stamps, text_or_nothing
from warpgauge.base.jobs import Job
from warpgauge.engine.artifact import Build
from warpgauge.engine.backends.nvcc.linking import link_build
from warpgauge.gpu.devices import local_gpu
from warpgauge.project.flags import guesses
from warpgauge.project.project import Project, Recipe
from warpgauge.project.targets import ARCH_OPTIONS, built_targets, choose_targets
from warpgauge.project.tree import Listings
from warpgauge.source.directives import includes, tested_macros
from warpgauge.toolchain.compiled import Compiled
from warpgauge.toolchain.compiler import Compiler
from warpgauge.toolchain.discovery import Toolchain, find_toolchain
from warpgauge.toolchain.launches.host_pass import HostPass
from warpgauge.toolchain.messages import Message
from warpgauge.toolchain.options import Options, values
from warpgauge.toolchain.unit import Target, Unit

_MOST_GUESSES = 24


@dataclass(frozen=True)
class _Guess:
    """What a file turned out to need beyond its recipe."""

    options: Options = ()
    missing: tuple[Message, ...] = ()

    @property
    def headers(self) -> tuple[str, ...]:
        return tuple(error.missing_header or "" for error in self.missing)

    def applied_to(self, unit: Unit) -> Unit:
        return replace(unit, options=unit.options + self.options, missing_headers=self.headers)


class Builder:
    def __init__(self, project: Project, compiler: Compiler, listings: Listings, job: Job) -> None:
        self.project, self.compiler, self.job = project, compiler, job
        self.host_pass = HostPass(compiler, job)
        self._listings = listings

    def for_job(self, job: Job) -> Builder:
        return Builder(self.project, self.compiler, self._listings, job)

    def sources(self, near: str) -> list[str]:
        return [*self._listings.sources(self.project.root), *self.project.commands(near)]

    def toolchain(self, recipe: Recipe) -> Toolchain:
        return find_toolchain(self.job.settings.nvcc or recipe.nvcc or "", self.job, self.compiler.store)

    def targets(self, recipe: Recipe) -> tuple[list[Target], str]:
        """With the one for hints first, and why that one."""
        toolchain, gpu = self.toolchain(recipe), local_gpu(self.job.settings.gpu)
        local_arch = gpu.arch if gpu else None
        built = built_targets(recipe.options, toolchain, local_arch)
        if recipe.is_the_builds and not values(recipe.options, *ARCH_OPTIONS):
            built = [Target("sm_52" if toolchain.release < (13, 0) else "sm_75")]  # nvcc's own default
        return choose_targets(self.job.settings.arch, built, toolchain, local_arch)

    def build(
        self,
        recipe: Recipe,
        target: Target,
        texts: Mapping[str, str],
        *,
        editing: bool = False,
        fresh: bool = False,
    ) -> Build:
        """Compile `recipe.path`, with `texts` in place of those files on disk."""
        build = self.unlinked(recipe, target, texts, editing=editing, fresh=fresh)
        if not build.compiled.relocatable or not build.entries:
            return build
        return link_build(
            build,
            self.sources,
            lambda path: self.unlinked(self._partner(recipe, path), target, texts).compiled,
            self.job,
        )

    def _partner(self, recipe: Recipe, path: str) -> Recipe:
        own = self.project.recipe(path)
        chosen = own if own.is_the_builds else replace(recipe, path=path)
        return replace(chosen, options=(*chosen.options, guesses.RELOCATABLE), nvcc=recipe.nvcc)

    def unlinked(
        self,
        recipe: Recipe,
        target: Target,
        texts: Mapping[str, str],
        editing: bool = False,
        fresh: bool = False,
    ) -> Build:
        bare = self._unit(recipe, target, texts)
        key = _guess_key(bare)
        known = guess = (not fresh and self.compiler.store.get(key)) or _Guess()
        for _ in range(_MOST_GUESSES):
            unit = guess.applied_to(bare)
            self.host_pass.compiling(unit)
            compiled = self.compiler.compile(unit, self.job, editing=editing, fresh=fresh)
            better = self._better_guess(guess, unit, compiled, recipe)
            if better == guess:
                break
            guess = better
        plan = self.compiler.plan(unit, self.job)
        if guess != known and compiled.ptx is not None:
            folders = (*plan.system_folders, *values(unit.options, "I"), os.path.dirname(unit.path))
            places = [os.path.join(folder, header) for folder in folders for header in guess.headers]
            places += [
                error.location.path
                for error in guess.missing
                if error.location and error.location.path != unit.path
            ]
            self.compiler.store.put(key, guess, stamps(places), self.job.settings.cache_mb)
        missing = tuple(_on_todays_line(error, unit) for error in guess.missing)
        return Build(_with_guess(recipe, guess, compiled, unit), unit, plan, compiled, missing)

    def is_cached(self, recipe: Recipe, target: Target, texts: Mapping[str, str]) -> bool:
        """Whether a build for editing would need no compiler."""
        bare = self._unit(recipe, target, texts)
        guess = self.compiler.store.get(_guess_key(bare)) or _Guess()
        return self.compiler.cached(guess.applied_to(bare), self.job, editing=True) is not None

    def _unit(self, recipe: Recipe, target: Target, texts: Mapping[str, str]) -> Unit:
        if recipe.path not in texts:
            texts = {**texts, recipe.path: read_text(recipe.path, self.job.settings.max_file_mb)}
        focus = self.project.snapshot.path if self.project.snapshot.path in texts else recipe.path
        options = tuple(option for option in recipe.options if option.name not in ARCH_OPTIONS)
        return Unit(self.toolchain(recipe), recipe.path, focus, texts, options, target)

    def _better_guess(self, guess: _Guess, unit: Unit, compiled: Compiled, recipe: Recipe) -> _Guess:
        if compiled.ptx is not None:
            return guess
        stopped_at = next(
            (error for error in compiled.errors if error.missing_header and error.location), None
        )
        if stopped_at is None:
            asked = () if recipe.is_the_builds else guesses.asked_for(error.text for error in compiled.errors)
            return replace(guess, options=guess.options + tuple(o for o in asked if o not in unit.options))
        header = stopped_at.missing_header or ""
        if found := self._folders(header, stopped_at, unit, recipe):
            return replace(guess, options=guess.options + found)
        if header in guess.headers or os.path.isabs(header) or ".." in header.split("/"):
            return guess
        return replace(guess, missing=(*guess.missing, stopped_at))

    def _folders(self, header: str, error: Message, unit: Unit, recipe: Recipe) -> Options:
        """A build's own flags are complete: a header that they do not find is not sought elsewhere."""
        if recipe.is_the_builds or not error.location:
            return ()
        sources = self._listings.sources(self.project.root)
        found = guesses.folder_in_project(header, error.location.path, sources)
        return tuple(
            o for o in found or guesses.folder_in_python(header, self.project.root) if o not in unit.options
        )


def _guess_key(unit: Unit) -> object:
    """A guess holds while the file includes the same headers."""
    return (
        "guess",
        unit.path,
        unit.options,
        unit.toolchain,
        [each.name for each in includes(unit.texts[unit.path])],
    )


def _on_todays_line(error: Message, unit: Unit) -> Message:
    """A remembered error, on the line where its include stands now."""
    if not error.location or error.location.path not in unit.texts:
        return error
    text = unit.texts[error.location.path]
    lines = [
        text.count("\n", 0, each.span.start) + 1
        for each in includes(text)
        if each.name == error.missing_header
    ]
    nearest = min(lines, key=lambda line: abs(line - error.location.line), default=error.location.line)  # type: ignore[union-attr]
    return replace(error, location=replace(error.location, line=nearest))


def _with_guess(recipe: Recipe, guess: _Guess, compiled: Compiled, unit: Unit) -> Recipe:
    if guess.options:
        source = "guessed" if recipe.flags_from == "defaults" else f"{recipe.flags_from} + guessed"
        recipe = replace(recipe, flags_from=source)
    notes, doubt = list(recipe.notes), recipe.doubt
    if guess.missing and compiled.ptx is not None:
        notes.append(f"Set aside, as they are missing: {', '.join(guess.headers)}.")
        unknown = [header for header in guess.headers if not guesses.is_host_library(header)]
        texts = [unit.texts.get(path) or text_or_nothing(path) for path in compiled.files] if unknown else []
        if any(map(tested_macros, texts)):
            doubt = f"{unknown[0]} is missing, and may define macros that the code tests"
    if compiled.set_aside:
        notes.append("Host code that does not compile was set aside.")
        if compiled.set_aside.touches_device_code:
            doubt = "device code uses a declaration that was set aside"
    return replace(recipe, notes=tuple(notes), doubt=doubt)
