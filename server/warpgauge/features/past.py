"""A file as an earlier commit has it: in that commit's whole tree, and with that commit's own build."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from warpgauge.base.files import replace_file, text_or_nothing
from warpgauge.base.inputs import FileSeen, InputLog, in_another_place, still_hold
from warpgauge.base.jobs import Job
from warpgauge.base.paths import canonical, is_inside
from warpgauge.builds.tools.cmake import with_defaults
from warpgauge.engine.recall import Result
from warpgauge.model import Snapshot, WarpgaugeError
from warpgauge.project.checkout import Checkout, checked_out
from warpgauge.project.flags.database import nearest_build_folder
from warpgauge.project.flags.source import FileFlags
from warpgauge.project.git import commit_named
from warpgauge.project.history import repository_of
from warpgauge.project.project import Project
from warpgauge.project.real_build import ask_build

if TYPE_CHECKING:
    from warpgauge.engine.analysis import Analysis

Analysed = TypeVar("Analysed", "Analysis", Result)
_OF_CMAKE = re.compile(r"(?:CMakeLists\.txt|\.cmake|Presets\.json)$")


@contextmanager
def past_at(ref: str, inside: str, job: Job) -> Iterator[Past]:
    """`inside` is any file of the repository."""
    if not (root := repository_of(canonical(inside))):
        raise WarpgaugeError(
            f"a comparison with {ref} needs a git repository, and {canonical(inside)} is in none"
        )
    if not (commit := commit_named(root, ref, job)):
        raise WarpgaugeError(
            f"git knows no commit {ref!r} in {root}; a shallow clone may need git fetch first"
        )
    with checked_out(root, commit, job) as tree:
        yield Past(ref, tree)


@dataclass(frozen=True)
class Past:
    ref: str
    tree: Checkout

    def has(self, path: str) -> bool:
        return path in self.tree.tracked and os.path.isfile(self.tree.of(path))

    def is_the_machines(self, path: str) -> bool:
        """Such a file is the same in both versions, unless the build makes it."""
        is_there = path not in self.tree.tracked and os.path.isfile(self.tree.of(path))
        return is_there and not (self.tree.is_copied(path) and self.tree.changed_build_files)

    def with_its_build(self, today: Result, job: Job) -> Snapshot:
        """As `snapshot_of`, but without what today's scripts have put into a build folder."""
        snapshot, changed = self.snapshot_of(today.snapshot), self.tree.changed_build_files
        if not changed or not today.report.compilations or today.has_parts:
            return snapshot
        if any(_OF_CMAKE.search(each) for each in changed):
            self._restore_defaults(replace(today.snapshot, path=today.report.compilations[0].path), job)
        return replace(snapshot, prefers_build=any(map(self.tree.is_copied, today.files_read)))

    def _restore_defaults(self, today: Snapshot, job: Job) -> None:
        """CMake's cache does not tell a default from a choice, so both builds are asked for theirs."""
        projects = Project(today, job=job), Project(self.snapshot_of(today), job=job)
        cache = os.path.join(nearest_build_folder(projects[0], today.path), "CMakeCache.txt")
        if not os.path.isabs(cache) or not self.tree.is_copied(cache):
            return
        now, then = (_defaults(each) for each in projects)
        now = {name: self.tree.rewritten(value) for name, value in now.items()}
        presets = [each for each in self.tree.changed_build_files if each.endswith("Presets.json")]
        if presets and all(now[name] == then[name] for name in now.keys() & then.keys()):
            raise WarpgaugeError(
                f"{os.path.basename(presets[0])} has changed since {self.ref}, and the build folder "
                "does not tell its preset; check without it, after warpgauge configure -- --preset NAME"
            )
        from filelock import FileLock

        with FileLock(os.path.join(self.tree.prefix, "defaults.lock")):  # other workers restore theirs
            text = os.fsdecode(Path(self.tree.of(cache)).read_bytes())
            if (restored := with_defaults(text, now, then)) != text:
                replace_file(self.tree.of(cache), os.fsencode(restored))

    def snapshot_of(self, today: Snapshot) -> Snapshot:
        """All that the user has said about today's file, said about the commit's."""
        tree = self.tree
        options = {key: self._moved(value) for key, value in today.options.items() if key != "nvcc"}
        # The machine's larger files are links into the user's tree.
        options["build_may_read"] = [*_as_list(today.options.get("build_may_read")), tree.root]
        return Snapshot(
            tree.of(today.path),
            options={**today.options, **options},
            flags=self._moved(today.flags),
            roots=tuple(tree.prefix + each for each in today.roots),
            consent=today.consent,
            is_patient=today.is_patient,
            unusable_options=today.unusable_options,
            copied_under=tree.prefix,
            lists_previews=today.lists_previews,
        )

    def analyze(self, snapshot: Snapshot, analyze: Callable[[Snapshot], Analysed]) -> Analysed:
        """Where the environment, such as CPATH, leads into the user's tree, the commit's texts stand in."""
        while True:
            analysis = analyze(snapshot)
            read = analysis.files_read - snapshot.texts.keys()
            astray = sorted(
                each for each in read if is_inside(each, self.tree.root) and not self.tree.is_same(each)
            )
            if not astray:
                return analysis
            if new := next((each for each in astray if not os.path.exists(self.tree.of(each))), None):
                raise WarpgaugeError(f"the environment leads it to {new}, which {self.ref} does not have")
            texts = {each: text_or_nothing(self.tree.of(each)) for each in astray}
            snapshot = replace(snapshot, texts={**snapshot.texts, **texts})

    def is_alike(self, today: Result, snapshot: Snapshot, inputs: InputLog, job: Job) -> bool:
        """Whether all that today's analysis read, sought and asked is the same in the commit."""
        # Another file may excuse a failing launch, and the record does not list those files.
        if any(each.failure for each in today.report.launches):
            return False
        read = {today.snapshot.path, *inputs.paths, *today.files_read}
        if not all(self.tree.is_same(place) for path in read for place in self._places(path)):
            return False
        sought = (each for each in inputs.observations if not isinstance(each, FileSeen))
        moved = (in_another_place(each, self.tree.of(p)) for each in sought for p in self._places(each[0]))
        if not still_hold(moved):
            return False
        project = Project(snapshot, job=job)
        return all(
            self.tree.original(_spelt(find(project, *self._moved(arguments)))) == _spelt(answer)
            for find, arguments, answer in inputs.searches
        )

    def _places(self, path: str) -> set[str]:
        """As it was opened and where it leads, since a link on it may lead elsewhere in the commit."""
        return {each for each in (path, os.path.realpath(path)) if is_inside(each, self.tree.root)}

    def _moved(self, value: Any) -> Any:
        if isinstance(value, list | tuple | frozenset):
            return type(value)(map(self._moved, value))
        return self.tree.rewritten(value) if isinstance(value, str) else value


def _defaults(project: Project) -> dict[str, str]:
    outcome = ask_build(project, project.snapshot.path, "", lambda: True)
    known = outcome.found or next(iter(outcome.asked), None)
    return known.answer.cached if known else {}


def _as_list(value: object) -> list[object]:
    return list(value) if isinstance(value, list | tuple) else []


def _spelt(answer: object) -> str:
    """Of flags, only what decides the figures: the rest tells where they came from."""
    if isinstance(answer, FileFlags):
        answer = replace(answer, built_with=frozenset(), scripts=(), lines=(), notes=())
    return repr(answer)
