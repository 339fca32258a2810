"""Many files at once, as the command line and the workspace's kernel list need them."""

from __future__ import annotations

import math
import os
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

from warpgauge.base.paths import canonical
from warpgauge.model import Report, Snapshot, WarpgaugeError
from warpgauge.project.compile_commands import Command
from warpgauge.project.project import Project
from warpgauge.project.tree import walk
from warpgauge.source.units import is_cuda_source

_OTHER_SOURCES = (".c", ".cc", ".cp", ".cpp", ".cxx", ".c++", ".cuda", ".hip")
_AS_CUDA = re.compile(r"""(?:^|\s)["']?--?x[\s="']*cu(?:da)?\b""")


def files_under(paths: Iterable[str], options: Mapping[str, object]) -> list[str]:
    """The files named, and the CUDA sources in the folders named. Headers are covered by their includers."""
    files = []
    for path in paths:
        if not os.path.exists(path):
            raise WarpgaugeError(f"{path} does not exist")
        if not os.path.isdir(path):
            files.append(canonical(path))
        elif found := cuda_sources(
            walk(os.path.realpath(path), math.inf, math.inf), Snapshot("", options=options)
        ):
            files += sorted(found)
        else:
            raise WarpgaugeError(f"{path} holds no .cu file, and none that the build compiles with -x cu")
    return list(dict.fromkeys(files))


def cuda_sources(files: Iterable[str], base: Snapshot) -> list[str]:
    """The .cu files among these, and those that the build compiles as CUDA under another suffix."""
    projects: dict[str, Project] = {}

    def is_built_as_cuda(path: str) -> bool:
        if not path.lower().endswith(_OTHER_SOURCES):
            return False
        if (folder := os.path.dirname(path)) not in projects:
            projects[folder] = Project(replace(base, path=path))
        return any(map(_says_cuda, projects[folder].commands(path).get(path, ())))

    return [path for path in files if is_cuda_source(path) or is_built_as_cuda(path)]


def _says_cuda(command: Command) -> bool:
    """Without -x, nvcc hands such a file to the host compiler as it is."""
    return bool(_AS_CUDA.search(command.given if isinstance(command.given, str) else " ".join(command.given)))


def merged(reports: Sequence[Report]) -> Report:
    """One report for all files.

    A kernel or finding from a header that several files include is listed once.
    """
    instantiated = {(kernel.path, kernel.line) for report in reports for kernel in report.kernels}
    templates = (each for report in reports for each in report.not_instantiated)
    return Report(
        path=reports[0].path if reports else "",
        compilations=tuple(dict.fromkeys(each for report in reports for each in report.compilations)),
        kernels=tuple(dict.fromkeys(each for report in reports for each in report.kernels)),
        launches=tuple(dict.fromkeys(each for report in reports for each in report.launches)),
        diagnostics=tuple(dict.fromkeys(each for report in reports for each in report.diagnostics)),
        not_instantiated=tuple(each for each in templates if (each.path, each.line) not in instantiated),
        failures=tuple(dict.fromkeys(each for report in reports for each in report.failures)),
    )
