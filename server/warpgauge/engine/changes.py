"""How an open file's kernels differ from those of the last commit, or of the file as it was opened."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace

from warpgauge.checks.matching import matched
from warpgauge.checks.regression import in_place_of_spills, new_spills
from warpgauge.engine.analysis import Analysis
from warpgauge.engine.recompile import recompiled
from warpgauge.model import Kernel, Report
from warpgauge.project.history import Commit, committed_texts, last_commit, repository_of
from warpgauge.toolchain.includes import IncludeGraph
from warpgauge.toolchain.process import Job


@dataclass(frozen=True)
class _Earlier:
    name: str
    when: str
    kernels: tuple[Kernel, ...]
    compiled_with: object


def _compiled_with(report: Report) -> object:
    return [(each.path, each.arch, each.compiler, each.flags) for each in report.compilations[:1]]


class Changes:
    """Of one open file. The earlier kernels outlast an edit, so that new figures come with their change."""

    def __init__(self) -> None:
        self._first_seen: dict[str, str] = {}
        self._committed: dict[Commit, dict[str, str | None]] = {}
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
        """The stage. The earlier version is compiled once, and comes from the cache after that."""
        report, path, build = analysis.report, analysis.snapshot.path, analysis.builds[0]
        if not analysis.settings.changes:
            return report
        self._first_seen.setdefault(path, opened_text)
        for file in (build.files | {build.unit.path}) - self._first_seen.keys():
            self._first_seen[file] = analysis.text_of(file)
        commits: dict[str, Commit] = {}
        if self._texts_in_git([path], commits, analysis.builder.job):
            texts = self._committed_version(analysis, commits)
            name, when = "the last commit", "in the last commit"
        else:
            texts, name, when = dict(self._first_seen), "the file was opened", "when the file was opened"
        first_commit = os.path.join(analysis.builder.project.root, ".git", "logs", "HEAD")
        self._watched = frozenset({first_commit}).union(*(each.watched for each in commits.values()))
        self._committed = {key: known for key, known in self._committed.items() if key in commits.values()}
        if any(text != analysis.text_of(file) for file, text in texts.items()):
            build = recompiled(analysis, build, [texts])[0]
        self._earlier = _Earlier(name, when, build.kernels(), _compiled_with(report))
        return report

    def _committed_version(self, analysis: Analysis, commits: dict[str, Commit]) -> Mapping[str, str]:
        """The commit may include headers that are now unused or gone. An untracked file is as first seen."""
        build, texts, asked = analysis.builds[0], dict(self._first_seen), set[str]()
        wanted = set(texts)
        while new := wanted - asked:
            texts |= self._texts_in_git(new, commits, analysis.builder.job)
            asked |= new
            graph = IncludeGraph(build.unit.path, build.unit.options, texts)
            wanted = graph.edges.keys() | set(map(os.path.normpath, graph.absent))
        return texts

    def _texts_in_git(self, paths: Iterable[str], commits: dict[str, Commit], job: Job) -> dict[str, str]:
        """A submodule's files are those of its own last commit."""
        by_root: dict[str, list[str]] = {}
        for path in paths:
            if root := repository_of(os.path.realpath(path)):
                by_root.setdefault(root, []).append(path)
        texts: dict[str, str] = {}
        for root, files in by_root.items():
            commit = commits[root] = commits.get(root) or last_commit(root, job)
            known = self._committed.setdefault(commit, {})
            known.update(committed_texts(commit, (file for file in files if file not in known), job))
            texts |= {file: text for file in files if (text := known[file]) is not None}
        return texts
