"""A file as an earlier commit has it, with the headers of that commit. The working tree is left alone."""

from __future__ import annotations

import os
import tomllib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace

from warpgauge.base.files import text_or_nothing
from warpgauge.base.jobs import Job
from warpgauge.base.paths import canonical
from warpgauge.engine.analysis import Analysis
from warpgauge.model import Snapshot, WarpgaugeError
from warpgauge.project.history import History, repository_of
from warpgauge.project.settings_file import SETTINGS_FILE
from warpgauge.settings import validate
from warpgauge.toolchain.staging.include_graph import IncludeGraph


def files_read(analysis: Analysis) -> frozenset[str]:
    """The user's files that the figures were compiled from."""
    if analysis.parts:
        views = (each.snapshot.embedded.views for each in analysis.parts if each.snapshot.embedded)
        headers = (each.code_for().files for each in analysis.compiled_parts)
        return frozenset(path for each in views for path, _ in each).union(*headers)
    return (code := analysis.code_for()).files | {code.unit.path}


def committed_texts(analysis: Analysis, known: Mapping[str, str], history: History) -> dict[str, str]:
    """The texts of these files in the commit. A file that git does not track keeps its `known` text."""
    if analysis.parts:
        return {**known, **history.texts(known)}
    texts, asked, wanted, unit = dict(known), set[str](), set(known), analysis.code_for().unit
    # The committed version may include headers that are now unused or deleted.
    while new := wanted - asked:
        texts |= history.texts(new)
        asked |= new
        graph = IncludeGraph(unit.path, unit.options, texts)
        wanted = graph.edges.keys() | set(map(os.path.normpath, graph.absent))
    return texts


@dataclass(frozen=True)
class Past:
    root: str
    history: History

    @classmethod
    def at(cls, ref: str, inside: str, job: Job) -> Past:
        if not (root := repository_of(os.path.realpath(inside))):
            raise WarpgaugeError(
                f"a comparison with {ref} needs a git repository, and {canonical(inside)} is in none"
            )
        history = History(job)
        history.go_to(root, ref)
        return cls(root, history)

    def snapshot_of(self, analysis: Analysis, includer: str | None = None) -> Snapshot | None:
        """None if the commit lacks the file. The analysis's own snapshot if nothing that it read differs.

        `includer` asks for the file that a header was compiled through, in place of the header.
        """
        snapshot = analysis.snapshot
        if not self.history.texts([path := includer or snapshot.path]):
            return None
        now = {each: analysis.written(each) for each in files_read(analysis) | {snapshot.path}}
        texts = committed_texts(analysis, now, self.history)
        changed = {each: text for each, text in texts.items() if text != analysis.written(each)}
        earlier = self._with_its_flags(snapshot, analysis.report.dependencies)
        if not changed and earlier is snapshot:
            return snapshot
        options = {**earlier.options, "arch": [each.arch for each in analysis.report.compilations]}
        return replace(earlier, path=path, texts={**snapshot.texts, **changed}, options=options)

    def _with_its_flags(self, snapshot: Snapshot, dependencies: Iterable[str]) -> Snapshot:
        """With the flags that the commit's warpgauge.toml lists, where they differ from today's."""
        files = sorted((each for each in dependencies if os.path.basename(each) == SETTINGS_FILE), key=len)
        then, is_given = self.history.texts(files), "flags" in snapshot.options
        nearest = next((each for each in reversed(files) if each in then or os.path.exists(each)), None)
        if is_given or not nearest or _flags(then.get(nearest, "")) == _flags(text_or_nothing(nearest)):
            return snapshot
        options = {**snapshot.options, "flags": _flags(then.get(nearest, ""))}
        # A setting's relative paths start from the nearest of these.
        return replace(snapshot, options=options, roots=(*snapshot.roots, os.path.dirname(nearest)))

    def changed_scripts(self, analysis: Analysis) -> list[str]:
        """The build scripts that gave flags, and that differ from the commit's."""
        scripts = {script for each in analysis.report.compilations for script in each.build_scripts}
        then = self.history.texts(scripts)
        return sorted(each for each in then if then[each] != text_or_nothing(each))


def _flags(settings: str) -> list[str]:
    try:
        return list(validate(tomllib.loads(settings))[0].get("flags", ()))
    except (ValueError, RecursionError):
        return []
