"""Drafts a warpgauge.toml from the flags that a file was compiled with."""

from __future__ import annotations

import json
import os
from collections.abc import Iterator
from dataclasses import replace

from warpgauge.base.paths import folders_above, is_inside
from warpgauge.model import ArchOrigin, Report
from warpgauge.project.settings_file import SETTINGS_FILE
from warpgauge.project.targets import ARCH_OPTIONS
from warpgauge.toolchain.environment import environment_flags
from warpgauge.toolchain.options import Option

_PATHS = ("I", "isystem", "include", "iquote", "idirafter", "imacros")
_THE_BUILDS = (ArchOrigin.BUILD, ArchOrigin.BUILD_AND_GPU, ArchOrigin.BUILD_NEWEST)


def existing_settings(path: str, root: str) -> str | None:
    candidates = (os.path.join(folder, SETTINGS_FILE) for folder in folders_above(path, root))
    return next(filter(os.path.lexists, candidates), None)


def drafted_settings(report: Report, root: str) -> str:
    compilation = report.compilations[0]
    lines = [
        f"# Drafted from the flags of {os.path.relpath(compilation.path, root)} ({compilation.flags_from}).",
        "# With build_scripts = false the build is not asked. These flags are then the whole build,",
        "# and their figures count as exact, so compare them with it.",
        *dict.fromkeys(f"# Open: {caveat}." for kernel in report.kernels for caveat in kernel.caveats),
    ]
    lines = [" ".join(line.split()) for line in lines]
    lines.append("build_scripts = false")
    if built := [each.arch for each in report.compilations if each.arch_from in _THE_BUILDS]:
        lines.append(f"arch = {json.dumps(list(dict.fromkeys(built)))}")
    return "\n".join([*lines, "flags = [", *_flag_lines(compilation.flags, root), "]\n"])


def _flag_lines(flags: tuple[str, ...], root: str) -> Iterator[str]:
    environment = environment_flags(root)
    added_anyway = {str(option) for option in (*environment.before, *environment.after)}
    for option in map(_option, (flag for flag in flags if flag not in added_anyway)):
        is_path = option.name in _PATHS and os.path.isabs(option.value or "")
        remark = "  # only on this machine" if is_path or option.name == "ccbin" else ""
        if is_path and is_inside(option.value or "", root):
            option, remark = replace(option, value=os.path.relpath(option.value or "", root)), ""
        if option.name not in ARCH_OPTIONS:
            yield f"    {json.dumps(option.for_nvcc(), ensure_ascii=False)},{remark}"


def _option(flag: str) -> Option:
    """The reverse of `str(option)`."""
    if flag[1] in "DUI":
        return Option(flag[1], flag[2:])
    name, equals, value = flag[1:].partition("=")
    return Option(name, value if equals else None)
