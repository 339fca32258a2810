"""How one file is built: the flags, where they came from, and how sure that is."""

from __future__ import annotations

import os
import re
from contextlib import suppress
from dataclasses import dataclass, replace

from warpgauge.base.files import text_or_nothing
from warpgauge.model import Snapshot, WarpgaugeError
from warpgauge.project.flags import clang
from warpgauge.project.flags.database import DATABASE_FILE, Command, cuda_commands, databases_in
from warpgauge.project.problem import BadFile
from warpgauge.project.settings_file import SETTINGS_FILE, clangd_flags, compile_flags, project_settings
from warpgauge.project.targets import ARCH_OPTIONS
from warpgauge.project.tree import distance, folders_above, project_root, strangers_folders
from warpgauge.project.trust import allowed, outside_project
from warpgauge.settings import Settings
from warpgauge.toolchain.options import Option, Options, is_debug, parse, values

_BUILD_SCRIPTS = ("CMakeLists.txt", "Makefile", "makefile", "meson.build", "setup.py", "BUILD", "BUILD.bazel")
_BUILDS_CUDA = re.compile(r"cuda|nvcc|\.cu\b", re.IGNORECASE)
_MOST_OPTIMISED = "3"


@dataclass(frozen=True)
class Recipe:
    path: str
    options: Options = ()
    flags_from: str = "defaults"
    is_the_builds: bool = False  # the flags are a compile command's, so nothing is left to guess
    nvcc: str | None = None  # the build's own compiler
    doubt: str | None = None  # why the build's figures may differ
    dropped: Options = ()
    notes: tuple[str, ...] = ()


class Project:
    """The project around one snapshot. Reading it runs nothing."""

    def __init__(self, snapshot: Snapshot) -> None:
        self.snapshot = snapshot
        self.root = project_root(snapshot.path, snapshot.roots)
        self._untrusted = strangers_folders(snapshot.path, snapshot.roots)
        self._commands: dict[str, dict[str, list[Command]]] = {}
        self.watched: set[str] = set()  # files that decide the flags, or would if they existed
        self._settings_file = self._nearest(SETTINGS_FILE, snapshot.path)
        own, self.problems = project_settings(self._settings_file) if self._settings_file else ({}, [])
        self.settings = Settings.of({**own, **snapshot.options})
        self._own_keys = own.keys() - snapshot.options.keys()

    def _nearest(self, name: str, path: str) -> str | None:
        for folder in folders_above(path, self.root):
            self.watched.add(candidate := os.path.join(folder, name))
            if os.path.isfile(candidate):
                return candidate
        return None

    def _folder_of_setting(self, key: str) -> str:
        """What a setting's relative paths start from."""
        if self._settings_file and key in self._own_keys:
            return os.path.dirname(self._settings_file)
        return next((f for f in folders_above(self.snapshot.path) if f in self.snapshot.roots), os.getcwd())

    def commands(self, path: str) -> dict[str, list[Command]]:
        """Every CUDA command of the databases that bear on a file, by source file."""
        folder = os.path.dirname(path)
        if folder not in self._commands:
            self._commands[folder] = self._read_databases(path)
        return self._commands[folder]

    def _read_databases(self, path: str) -> dict[str, list[Command]]:
        if self.settings.compile_commands:
            chosen = os.path.expanduser(self.settings.compile_commands)
            chosen = os.path.join(self._folder_of_setting("compile_commands"), chosen)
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
                self._report(bad)
                continue
            merged = {
                **found,
                **merged,
                **{file: merged[file] + found[file] for file in merged.keys() & found},
            }
        return merged

    def _report(self, bad: BadFile) -> None:
        if bad.finding not in self.problems:
            self.problems.append(bad.finding)

    def recipe(self, path: str) -> Recipe:
        recipe = self._from_database(path) or self._from_clangd_files(path) or Recipe(path)
        layers = [(recipe.options, False)]
        sources = [] if recipe.flags_from == "defaults" else [recipe.flags_from]
        if self.settings.flags or "flags" in self._own_keys:
            sources.append(SETTINGS_FILE if "flags" in self._own_keys else "settings")
            try:
                layers.append((parse(self.settings.flags, self._folder_of_setting("flags")), False))
            except WarpgaugeError as error:
                self._report(BadFile(self._settings_file or path, f"setting 'flags' is ignored: {error}"))
        if self.snapshot.flags:
            sources.append("command line")
            layers.append((parse(self.snapshot.flags, os.getcwd()), True))
        options: Options = ()
        dropped: Options = ()
        for layer, is_typed in layers:
            kept, refused = (
                (layer, ()) if is_typed or self.settings.trusted else allowed(layer, self._untrusted)
            )
            options, dropped = _overridden(options, kept), dropped + refused
        # A host compiler, set once for the machine, says nothing of how this project is built.
        only_ccbin = sources == ["settings"] and all(option.name == "ccbin" for option in options)
        doubt = recipe.doubt if sources and not only_ccbin else self._unread_build(path)
        if any(option.name != "ccbin" for option in dropped):
            doubt = "some of the build's flags were dropped, because the project is not trusted"
        if Option("dlto") in options or any("lto_" in v for v in values(options, *ARCH_OPTIONS)):
            options = _overridden(tuple(o for o in options if o.name != "dlto"), (Option("rdc", "true"),))
            doubt = "the build optimises at link time (-dlto), which these figures leave out"
        flags_from = " + ".join(sources) or "defaults"
        return replace(recipe, options=options, flags_from=flags_from, dropped=dropped, doubt=doubt)

    def _from_database(self, path: str) -> Recipe | None:
        commands = self.commands(path)
        if not commands:
            return None
        linked = os.path.realpath(path)
        listed = next((p for p in (path, linked) if p in commands), None)
        nearest = listed or min(commands, key=lambda other: distance(path, other))
        recipes = []
        for command in commands[nearest]:
            try:
                recipes.append(self._from_command(path, command))
            except WarpgaugeError as error:
                self._report(BadFile(command.database, f"the command for {command.file} is ignored: {error}"))
        if not recipes:
            return None
        recipe = max(recipes, key=_optimisation)
        if len({each.options for each in recipes}) > 1:
            note = f"The file is built in {len(recipes)} configurations; this is the most optimised."
            recipe = replace(recipe, notes=(*recipe.notes, note))
        if listed:
            return recipe
        neighbour = os.path.relpath(nearest, self.root)
        return replace(
            recipe,
            is_the_builds=False,
            notes=(
                *recipe.notes,
                f"The database does not list this file; the flags are those of {neighbour}.",
            ),
            doubt=recipe.doubt
            or ("the flags are another folder's" if any(distance(path, nearest)) else None),
        )

    def _from_command(self, path: str, command: Command) -> Recipe:
        words = command.words
        names = [os.path.basename(word).removesuffix(".exe") for word in words]
        recipe = Recipe(path, flags_from=DATABASE_FILE, is_the_builds=True)
        recipe = replace(recipe, notes=(f"Database: {os.path.relpath(command.database, self.root)}.",))
        # Whatever stands before the compiler is a launcher, such as ccache.
        start = next((index for index, name in enumerate(names) if name.startswith("nvcc")), None)
        if start is None or any(word.startswith("--cuda-gpu-arch") for word in words):
            doubt = "the build uses clang, and nvcc made these figures"
            return replace(recipe, options=parse(clang.for_nvcc(words), command.directory), doubt=doubt)
        nvcc = outside_project(words[start], self._untrusted) if os.path.isabs(words[start]) else None
        options = parse(words[start + 1 :], command.directory)
        return replace(recipe, options=options, nvcc=nvcc if names[start] == "nvcc" else None)

    def _from_clangd_files(self, path: str) -> Recipe | None:
        options: Options = ()
        sources: list[str] = []
        for name in ("compile_flags.txt", ".clangd"):
            if file := self._nearest(name, path):
                try:
                    words = clangd_flags(file, path) if name == ".clangd" else compile_flags(file)
                except BadFile as bad:
                    self._report(bad)
                    continue
                with suppress(WarpgaugeError):
                    if found := parse(clang.for_nvcc(words), os.path.dirname(file)):
                        options, sources = _overridden(options, found), [*sources, name]
        return Recipe(path, options, " + ".join(sources)) if sources else None

    def _unread_build(self, path: str) -> str | None:
        """A script that may build the file with flags that we cannot know without running it."""
        stem = re.escape(os.path.splitext(os.path.basename(path))[0])
        names_it = re.compile(rf"(?<![\w-]){stem}\.(?:cu|o)\b|[*%@<)]\.cu\b", re.IGNORECASE)
        for folder in folders_above(path, self.root):
            for script in (os.path.join(folder, name) for name in _BUILD_SCRIPTS):
                # Makefiles do many jobs; the others list whole folders in too many ways to follow.
                mention = names_it if script.lower().endswith("makefile") else _BUILDS_CUDA
                if mention.search(text_or_nothing(script)):
                    return (
                        f"the flags in {os.path.relpath(script, self.root)} are not known; "
                        f"export {DATABASE_FILE}, or list them in {SETTINGS_FILE}"
                    )
        return None


def _optimisation(recipe: Recipe) -> tuple[bool, bool, str]:
    level = values(recipe.options, "O")[-1:] or ["0"]
    return (
        not is_debug(recipe.options),
        "NDEBUG" in values(recipe.options, "D"),
        min(level[0], _MOST_OPTIMISED),
    )


def _overridden(options: Options, later: Options) -> Options:
    """A later choice of architecture replaces an earlier one whole, as does an option with one value."""
    names = {option.name for option in later} & {"std", "rdc", "maxrregcount", "ccbin", "O"}
    if values(later, *ARCH_OPTIONS):
        names.update(ARCH_OPTIONS)
    return (*(option for option in options if option.name not in names), *later)
