"""Chooses the file that the compiler is given: a source file itself, and for a header an includer."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from warpgauge.engine.analysis import Analysis
from warpgauge.engine.artifact import Build
from warpgauge.project.project import Recipe
from warpgauge.project.relatives import includers
from warpgauge.source.units import is_header

_MOST_TRIED = 3


class Includers:
    def __init__(self) -> None:
        self._last_good: dict[str, str] = {}

    def forget(self, path: str) -> None:
        self._last_good.pop(path, None)

    def first_build(self, analysis: Analysis, editing: bool, fresh: bool) -> Build:
        """Through the first file that gives kernels, or that shows an error in the header itself."""
        builder, path, texts = analysis.builder, analysis.snapshot.path, analysis.snapshot.texts
        builds = []
        for recipe in self.recipes(analysis):
            build = builder.build(recipe, builder.targets(recipe)[0][0], texts, editing=editing, fresh=fresh)
            if build.has_kernels_in(path):
                self._last_good[path] = recipe.path
                return build
            is_at_fault = any(each.location and each.location.path == path for each in build.compiled.errors)
            # Compiled alone, a header may fail only for want of what its includers put before it.
            if build.failed and is_at_fault and recipe.path != path:
                return build
            builds.append(build)
        return min(builds, key=lambda build: (path not in build.files, build.failed))

    def recipes(self, analysis: Analysis) -> Iterator[Recipe]:
        """The likeliest first. The search for others is made only if that one will not do."""
        project, path = analysis.builder.project, analysis.snapshot.path
        if not is_header(path) or path in project.commands(path):
            yield project.recipe(path)
            return
        known = self._last_good.get(path, path)
        if known != path and analysis.text_of(known):
            yield project.recipe(known)
        found = includers(path, analysis.builder.sources(path), analysis.snapshot.texts)
        yield from map(project.recipe, [each for each in found if each != known][:_MOST_TRIED])
        alone = project.recipe(path)
        yield replace(alone, doubt="the header was compiled by itself") if found else alone
