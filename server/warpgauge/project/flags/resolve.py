"""A file's flags: those of the first source that knows it, then the settings', then the command line's.

The environment's flags go before and after all of these, as in nvcc.
"""

from __future__ import annotations

import os
from dataclasses import replace

from warpgauge.model import CaveatKind, FlagOrigin, SettingProblem, WarpgaugeError
from warpgauge.project.flags.build_scripts import unread_script
from warpgauge.project.flags.clangd import from_clangd_files
from warpgauge.project.flags.compilers import with_host_compiler_marked
from warpgauge.project.flags.database import from_configured_neighbour, from_database
from warpgauge.project.flags.scripts import disagreement, from_scripts, obstacle
from warpgauge.project.flags.source import FileFlags, FlagSource, overridden
from warpgauge.project.project import Project
from warpgauge.project.targets import ARCH_OPTIONS
from warpgauge.project.trust import allowed, may_change_device_code
from warpgauge.toolchain.environment import environment_flags
from warpgauge.toolchain.options import Option, Options, parse, values

SOURCES: tuple[FlagSource, ...] = (from_database, from_scripts, from_clangd_files, from_configured_neighbour)


def flags_for(project: Project, path: str) -> FileFlags:
    flags = next(filter(None, (source(project, path) for source in SOURCES)), FileFlags(path))
    found, setting = flags.options, _setting(project)
    typed = parse(project.snapshot.flags, os.getcwd())
    environment = environment_flags(flags.directory or os.getcwd())
    flags = _with_added(replace(flags, options=()), _trusted(project, found))
    if "flags" in project.keys_of_settings_file:
        flags = _with_added(flags, _trusted(project, setting), FlagOrigin.SETTINGS_FILE)
    elif project.settings.flags:
        flags = _with_added(flags, _trusted(project, setting), FlagOrigin.EDITOR)
    if project.snapshot.flags:
        flags = _with_added(flags, (typed, ()), FlagOrigin.COMMAND_LINE)
    flags = replace(
        flags, options=environment.around(flags.options), origins=flags.origins + environment.origins
    )
    flags = replace(flags, are_listed=_are_listed(flags, setting + typed), of_setting=setting)
    if not flags.is_the_builds and FlagOrigin.DATABASE not in flags.origins:
        flags = _without_a_command(project, flags)
    if any(map(may_change_device_code, flags.dropped)):
        flags = flags.with_caveat(CaveatKind.DROPPED_FLAGS)
    host_compilers = [o for o in environment.around(found + setting + typed) if o.name == "ccbin"]
    flags = with_host_compiler_marked(flags, host_compilers[-1] if host_compilers else None)
    return _without_link_time_optimisation(flags)


def _without_a_command(project: Project, flags: FileFlags) -> FileFlags:
    """Says what is known of a build that gave no command for the file."""
    if project.lists_flags:
        note = disagreement(project, flags.path, flags.options)
        return flags.with_note(note) if note else flags
    if flags.are_listed:
        return flags
    if project.settings.build_scripts and (caveat := obstacle(project, flags.path)):
        return flags.with_caveats((caveat,))
    script = unread_script(project, flags.path)
    return flags.with_caveat(CaveatKind.UNREAD_BUILD, script) if script else flags


def _are_listed(flags: FileFlags, given: Options) -> bool:
    """Whether the user says how the project is built. `given` is from the settings and the command line.

    clangd's files, the environment and a lone -ccbin are for an editor or a machine, and do not.
    """
    if FlagOrigin.SETTINGS_FILE in flags.origins:
        return True
    if not given:
        return FlagOrigin.COMMAND_LINE in flags.origins
    return any(option.name != "ccbin" for option in given)


def _trusted(project: Project, options: Options) -> tuple[Options, Options]:
    """The options that may be passed on, and those that are dropped."""
    return (options, ()) if project.settings.trusted else allowed(options, project.untrusted_folders)


def _with_added(
    flags: FileFlags, kept_and_dropped: tuple[Options, Options], *origin: FlagOrigin
) -> FileFlags:
    kept, dropped = kept_and_dropped
    options = overridden(flags.options, kept)
    return replace(flags, options=options, dropped=flags.dropped + dropped, origins=flags.origins + origin)


def _setting(project: Project) -> Options:
    try:
        return parse(project.settings.flags, project.folder_of_setting("flags"))
    except WarpgaugeError as error:
        project.add_problem(SettingProblem(project.place_of_flag(""), f"setting 'flags' is ignored: {error}"))
        return ()


def _without_link_time_optimisation(flags: FileFlags) -> FileFlags:
    options = flags.options
    if Option("dlto") not in options and not any("lto_" in each for each in values(options, *ARCH_OPTIONS)):
        return flags
    options = overridden(tuple(each for each in options if each.name != "dlto"), (Option("rdc", "true"),))
    return replace(flags, options=options).with_caveat(CaveatKind.LINK_TIME_OPTIMISATION)
