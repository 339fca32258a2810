"""The project around one snapshot: its root, its settings and its files. Reading it runs nothing."""

from __future__ import annotations

import os
from collections.abc import Callable

from warpgauge.model import Location, Snapshot
from warpgauge.project.budgets import budget_problems
from warpgauge.project.compile_commands import DATABASE_FILE, Command, cuda_commands, databases_in
from warpgauge.project.problem import BadFile
from warpgauge.project.settings_file import SETTINGS_FILE, project_settings
from warpgauge.project.tree import Listings, folders_above, project_root, untrusted_folders
from warpgauge.settings import Settings


class Project:
    def __init__(self, snapshot: Snapshot, listings: Listings | None = None) -> None:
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

    def nearest(self, name: str, path: str, exists: Callable[[str], bool] = os.path.isfile) -> str | None:
        """The file of that name in the folder of `path`, or in the nearest folder above it."""
        for folder in folders_above(path, self.root):
            self.watched.add(candidate := os.path.join(folder, name))
            if exists(candidate):
                return candidate
        return None

    def folder_of_setting(self, key: str) -> str:
        """The folder that a setting's relative paths start from."""
        if self.settings_file and key in self.keys_of_settings_file:
            return os.path.dirname(self.settings_file)
        return next((f for f in folders_above(self.snapshot.path) if f in self.snapshot.roots), os.getcwd())

    def report(self, bad: BadFile) -> None:
        if bad.problem not in self.problems:
            self.problems.append(bad.problem)

    def sources_in_tree(self) -> list[str]:
        return self._listings.sources(self.root)

    def sources(self, near: str) -> list[str]:
        """The source files under the root, and the files that a compile database lists."""
        return [*self.sources_in_tree(), *self.commands(near)]

    def commands(self, path: str) -> dict[str, list[Command]]:
        """Every CUDA command of the databases that apply to a file, by source file."""
        folder = os.path.dirname(path)
        if folder not in self._commands:
            self._commands[folder] = self._read_databases(path)
        return self._commands[folder]

    def _read_databases(self, path: str) -> dict[str, list[Command]]:
        if self.settings.compile_commands:
            chosen = os.path.expanduser(self.settings.compile_commands)
            chosen = os.path.join(self.folder_of_setting("compile_commands"), chosen)
            databases = [os.path.join(chosen, DATABASE_FILE) if os.path.isdir(chosen) else chosen]
        else:
            folders = folders_above(path, self.root)
            databases = list(dict.fromkeys(found for folder in folders for found in databases_in(folder)))
            self.watched |= {
                os.path.join(f, build, DATABASE_FILE) for f in folders for build in ("", "build")
            }
        self.watched.update(databases)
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
