"""How an open file's kernels differ from those of the last commit, or of the file as it was opened."""

from __future__ import annotations

import os
from collections.abc import Mapping
from dataclasses import dataclass, replace

from warpgauge.checks.findings.regression import in_place_of_spills, new_spills
from warpgauge.engine.analysis import Analysis
from warpgauge.engine.recompile import recompiled
from warpgauge.features.baseline.matching import matched
from warpgauge.model import Kernel, Report
from warpgauge.project.history import Commit, History, repository_of
from warpgauge.toolchain.includes import IncludeGraph


@dataclass(frozen=True)
class _Earlier:
    name: str
    when: str
    kernels: tuple[Kernel, ...]
    # It holds for as long as these stay the same.
    compiled_with: object
    commits: frozenset[Commit]
    files: int


def _compiled_with(report: Report) -> object:
    return [(each.path, each.arch, each.compiler, each.flags) for each in report.compilations[:1]]


class Changes:
    """Of one open file. The earlier kernels outlast an edit, so that new figures come with their change."""

    def __init__(self) -> None:
        self._first_seen: dict[str, str] = {}
        self._earlier: _Earlier | None = None
        self._watched: frozenset[str] = frozenset()

    def compared(self, analysis: Analysis) -> Report:
        """With what `update` last found. This runs nothing."""
        report, earlier = analysis.report, self._earlier
        if not analysis.settings.changes:
            return report
        report = replace(report, dependencies=report.dependencies | self._watched)
        if not earlier or earlier.compiled_with != _compiled_with(report):
            return report
        pairs = matched(
            report.kernels,
            earlier.kernels,
            lambda kernel: (kernel.arch, kernel.signature),
            lambda kernel: (kernel.arch, kernel.name),  # its parameters changed
        )
        kernels = tuple(
            replace(kernel, before=earlier.kernels[pairs[index]]) if index in pairs else kernel
            for index, kernel in enumerate(report.kernels)
        )
        spills = new_spills(kernels, earlier.when, analysis.text_of) if report.explained else []
        findings = in_place_of_spills(
            report.diagnostics, spills, analysis.settings.severity, analysis.text_of
        )
        return replace(report, kernels=kernels, diagnostics=findings, compared_with=earlier.name)

    def update(self, analysis: Analysis, opened_text: str) -> Report:
        """The stage. After an ordinary edit it only asks git for the name of the last commit."""
        report, path, build = analysis.report, analysis.snapshot.path, analysis.builds[0]
        if not analysis.settings.changes:
            return report
        self._first_seen.setdefault(path, opened_text)
        for file in (build.files | {build.unit.path}) - self._first_seen.keys():
            self._first_seen[file] = analysis.text_of(file)
        first_seen, history = dict(self._first_seen), History(analysis.builder.job)
        known_roots = (commit.root for commit in self._earlier.commits) if self._earlier else ()
        for root in filter(None, (repository_of(os.path.realpath(path)), *known_roots)):
            history.commit(root)
        earlier, basis = self._earlier, (_compiled_with(report), history.commits, len(first_seen))
        if not earlier or (earlier.compiled_with, earlier.commits, earlier.files) != basis:
            self._earlier = _earlier(analysis, first_seen, history)
        first_commit = os.path.join(analysis.builder.project.root, ".git", "logs", "HEAD")
        self._watched = frozenset({first_commit}).union(*(commit.watched for commit in history.commits))
        return report


def _earlier(analysis: Analysis, first_seen: Mapping[str, str], history: History) -> _Earlier:
    """A file that git does not track is as it was first seen."""
    build, texts = analysis.builds[0], dict(first_seen)
    name, when = "the file was opened", "when the file was opened"
    if history.texts([analysis.snapshot.path]):
        name, when = "the last commit", "in the last commit"
        asked, wanted = set[str](), set(texts)
        # The commit may include headers that are now unused, or gone.
        while new := wanted - asked:
            texts |= history.texts(new)
            asked |= new
            graph = IncludeGraph(build.unit.path, build.unit.options, texts)
            wanted = graph.edges.keys() | set(map(os.path.normpath, graph.absent))
    if any(text != analysis.text_of(file) for file, text in texts.items()):
        build = recompiled(analysis, build, [texts])[0]
    return _Earlier(
        name, when, build.kernels(), _compiled_with(analysis.report), history.commits, len(first_seen)
    )
