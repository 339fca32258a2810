"""The project around one snapshot: its root, its settings and its files. Reading it runs nothing."""

from __future__ import annotations

import os
from collections.abc import Callable, Collection, Hashable
from dataclasses import replace
from functools import cached_property
from typing import Any, TypeVar, cast

from warpgauge.base.files import normalized, read_text, refuse_if_large, text_or_nothing
from warpgauge.base.inputs import InputLog, files_seen
from warpgauge.model import Location, SettingProblem, Snapshot
from warpgauge.project.budgets import budget_problems
from warpgauge.project.builds.leftovers.folders import build_files_in, left_behind
from warpgauge.project.compile_commands import DATABASE_FILE, Command, by_file, cuda_commands, databases_in
from warpgauge.project.configured import answers_in, record_of
from warpgauge.project.problem import BadFile
from warpgauge.project.settings_file import SETTINGS_FILE, place_of_flag, project_settings
from warpgauge.project.tree import Listings, folders_above, project_root, untrusted_folders
from warpgauge.settings import Settings

Answer = TypeVar("Answer")


class Project:
    def __init__(
        self, snapshot: Snapshot, listings: Listings | None = None, inputs: InputLog | None = None
    ) -> None:
        self._inputs, self._answers = inputs or InputLog(), dict[Hashable, Any]()
        self.snapshot, self._listings = snapshot, listings or Listings()
        self.root = project_root(snapshot.path, snapshot.roots)
        self.untrusted_folders = untrusted_folders(snapshot.path, snapshot.roots)
        self._commands: dict[str, dict[str, list[Command]]] = {}
        self.watched: set[str] = set()  # files that decide the flags, or would if they existed
        self.settings_file = self.nearest(SETTINGS_FILE, snapshot.path, os.path.lexists)
        own, self.problems = project_settings(self.settings_file) if self.settings_file else ({}, [])
        self.settings = Settings.of({**own, **snapshot.options})
        self.problems += budget_problems(self.settings.budgets, Location(snapshot.path, 1))
        self.keys_of_settings_file = own.keys() - snapshot.options.keys()
        self.lists_flags = "flags" in own  # in warpgauge.toml
        self.search(_outline)

    def nearest(self, name: str, path: str, exists: Callable[[str], bool] = os.path.isfile) -> str | None:
        """The file of that name in the folder of `path`, or in the nearest folder above it."""
        for folder in folders_above(path, self.root):
            self._watch([candidate := os.path.join(folder, name)])
            if exists(candidate):
                return candidate
        return None

    def _watch(self, paths: Collection[str]) -> None:
        self.watched.update(paths)
        self._inputs.add(files_seen(paths))

    def search(self, find: Callable[..., Answer], *arguments: Hashable) -> Answer:
        """`find(self, *arguments)`, recorded so that the watcher can ask again on a later snapshot."""
        if (key := (find, arguments)) not in self._answers:
            self._answers[key] = find(self, *arguments)
            self._inputs.add_search(key, lambda later: find(later, *arguments), self._answers[key])
        return cast(Answer, self._answers[key])

    def load_own_text(self) -> None:
        """Puts the snapshot's own file among its texts, within the size that the settings allow."""
        path, texts, most_mb = self.snapshot.path, self.snapshot.texts, self.settings.max_file_mb
        if path in texts:
            refuse_if_large(path, len(texts[path]), most_mb)
        text = normalized(texts[path]) if path in texts else read_text(path, most_mb)
        self.snapshot = replace(self.snapshot, texts={**texts, path: text})

    def text_of(self, path: str) -> str:
        texts = self.snapshot.texts
        return texts[path] if path in texts else text_or_nothing(path)

    def folder_of_setting(self, key: str) -> str:
        """The folder that a setting's relative paths start from."""
        if self.settings_file and key in self.keys_of_settings_file:
            return os.path.dirname(self.settings_file)
        return next((f for f in folders_above(self.snapshot.path) if f in self.snapshot.roots), os.getcwd())

    def place_of_flag(self, flag: str) -> Location:
        """Where a flag of the setting `flags` is written. The editor's own settings have no place of ours."""
        if self.settings_file and "flags" in self.keys_of_settings_file:
            return place_of_flag(flag, self.settings_file, self.text_of(self.settings_file))
        return Location(self.snapshot.path, 1)

    def report(self, bad: BadFile) -> None:
        self.add_problem(bad.problem)

    def add_problem(self, problem: SettingProblem) -> None:
        if problem not in self.problems:
            self.problems.append(problem)

    @cached_property
    def sources_in_tree(self) -> list[str]:
        return self._listings.sources(self.root)

    def sources(self, near: str) -> list[str]:
        """The source files under the root, and the files that a compile database lists."""
        return [*self.sources_in_tree, *self.commands(near)]

    def all_sources(self, near: str) -> list[str]:
        """As `sources`, and the C and C++ files under the root."""
        return [*self.sources(near), *self._listings.host_sources(self.root)]

    def commands(self, path: str) -> dict[str, list[Command]]:
        """Every known CUDA command of the builds around a file, by source file.

        A file's commands are its databases', else those of `warpgauge configure`, else a build folder's.
        """
        folder = os.path.dirname(path)
        if folder not in self._commands:
            self._commands[folder] = {
                **self._read_leftovers(path),
                **self._read_answers(path),
                **self._read_databases(path),
            }
        return self._commands[folder]

    def _databases(self, path: str) -> list[str]:
        if self.settings.compile_commands:
            chosen = os.path.expanduser(self.settings.compile_commands)
            chosen = os.path.join(self.folder_of_setting("compile_commands"), chosen)
            return [os.path.join(chosen, DATABASE_FILE) if os.path.isdir(chosen) else chosen]
        folders = folders_above(path, self.root)
        self._watch([os.path.join(each, build, DATABASE_FILE) for each in folders for build in ("", "build")])
        return list(dict.fromkeys(found for folder in folders for found in databases_in(folder)))

    def _read_databases(self, path: str) -> dict[str, list[Command]]:
        self._watch(databases := self.search(Project._databases, path))
        merged: dict[str, list[Command]] = {}
        for database in {os.path.realpath(each): each for each in databases}.values():
            try:
                found = cuda_commands(database)
            except BadFile as bad:
                self.report(bad)
                continue
            merged = {
                **found,
                **merged,
                **{file: merged[file] + found[file] for file in merged.keys() & found},
            }
        return merged

    def _read_answers(self, path: str) -> dict[str, list[Command]]:
        if not self.settings.build_scripts:
            return {}
        # The root was perhaps another when the build was asked, as in an editor with a wider workspace.
        self._inputs.add(files_seen(records := [record_of(folder) for folder in folders_above(path)]))
        merged: dict[str, list[Command]] = {}
        for answer in sorted((a for record in records for a in answers_in(record)), key=lambda a: a.time_ns):
            self._watch(answer.scripts)
            merged |= by_file(answer.current_commands(self.root))
        return merged

    def _build_files(self, path: str) -> list[str]:
        folders = folders_above(path, self.root)
        return list(dict.fromkeys(found for folder in folders for found in build_files_in(folder)))

    def _read_leftovers(self, path: str) -> dict[str, list[Command]]:
        if not self.settings.build_scripts or self.lists_flags or self.settings.compile_commands:
            return {}
        commands: list[Command] = []
        for build_file in self.search(Project._build_files, path):
            left = left_behind(build_file)
            self._inputs.add(left.inputs)
            self._watch(left.scripts)
            if left.is_current():
                self.watched.add(build_file)
                commands += left.commands
        return by_file(commands)


def _outline(project: Project) -> object:
    return project.root, project.untrusted_folders, project.settings_file
