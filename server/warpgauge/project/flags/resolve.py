"""A file's flags: those of the first source that knows it, then the settings', then the command line's."""

from __future__ import annotations

import os
from dataclasses import replace

from warpgauge.model import CaveatKind, FlagOrigin, WarpgaugeError
from warpgauge.project.flags.build_scripts import unread_script
from warpgauge.project.flags.clangd import from_clangd_files
from warpgauge.project.flags.database import from_database
from warpgauge.project.flags.source import FileFlags, FlagSource, overridden
from warpgauge.project.problem import BadFile
from warpgauge.project.project import Project
from warpgauge.project.targets import ARCH_OPTIONS
from warpgauge.project.trust import allowed
from warpgauge.toolchain.options import Option, Options, parse, values

SOURCES: tuple[FlagSource, ...] = (from_database, from_clangd_files)


def flags_for(project: Project, path: str) -> FileFlags:
    flags = next(filter(None, (source(project, path) for source in SOURCES)), FileFlags(path))
    flags = _with_added(replace(flags, options=()), _trusted(project, flags.options))
    if project.settings.flags or "flags" in project.keys_of_settings_file:
        flags = _with_setting(project, flags)
    if project.snapshot.flags:
        typed = parse(project.snapshot.flags, os.getcwd())
        flags = _with_added(flags, (typed, ()), FlagOrigin.COMMAND_LINE)
    # A -ccbin in the editor's settings is for the machine, and says nothing of how this project is built.
    only_ccbin = flags.origins == (FlagOrigin.EDITOR,) and all(each.name == "ccbin" for each in flags.options)
    if (only_ccbin or not flags.origins) and (script := unread_script(project.root, path)):
        flags = flags.with_caveat(CaveatKind.UNREAD_BUILD, script)
    if any(option.name != "ccbin" for option in flags.dropped):
        flags = flags.with_caveat(CaveatKind.DROPPED_FLAGS)
    return _without_link_time_optimisation(flags)


def _trusted(project: Project, options: Options) -> tuple[Options, Options]:
    """The options that may be passed on, and those that are dropped."""
    return (options, ()) if project.settings.trusted else allowed(options, project.untrusted_folders)


def _with_added(
    flags: FileFlags, kept_and_dropped: tuple[Options, Options], *origin: FlagOrigin
) -> FileFlags:
    kept, dropped = kept_and_dropped
    options = overridden(flags.options, kept)
    return replace(flags, options=options, dropped=flags.dropped + dropped, origins=flags.origins + origin)


def _with_setting(project: Project, flags: FileFlags) -> FileFlags:
    origin = FlagOrigin.SETTINGS_FILE if "flags" in project.keys_of_settings_file else FlagOrigin.EDITOR
    options: Options = ()
    try:
        options = parse(project.settings.flags, project.folder_of_setting("flags"))
    except WarpgaugeError as error:
        project.report(BadFile(project.settings_file or flags.path, f"setting 'flags' is ignored: {error}"))
    return _with_added(flags, _trusted(project, options), origin)


def _without_link_time_optimisation(flags: FileFlags) -> FileFlags:
    options = flags.options
    if Option("dlto") not in options and not any("lto_" in each for each in values(options, *ARCH_OPTIONS)):
        return flags
    options = overridden(tuple(each for each in options if each.name != "dlto"), (Option("rdc", "true"),))
    return replace(flags, options=options).with_caveat(CaveatKind.LINK_TIME_OPTIMISATION)
