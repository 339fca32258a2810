"""Many files at once, as the command line and the workspace's kernel list need them."""

from __future__ import annotations

import math
import os
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

from warpgauge.base.files import status, text_or_nothing
from warpgauge.base.paths import canonical
from warpgauge.builds.database import Command
from warpgauge.engine.purpose import Purpose
from warpgauge.model import Report, Snapshot, WarpgaugeError
from warpgauge.project.commands import commands_near
from warpgauge.project.flags.resolve import flags_for
from warpgauge.project.included_sources import source_includers
from warpgauge.project.project import Project
from warpgauge.project.real_build import ask_build
from warpgauge.project.relatives import sources_included_in
from warpgauge.project.tree import Listings, walk
from warpgauge.source.directives import includes, preamble, unconditional_includes
from warpgauge.source.signatures import may_hold_kernels
from warpgauge.source.text import directives
from warpgauge.source.units import (
    is_cuda_source,
    is_opencl,
    is_python,
    may_hold_opencl_kernels,
    may_hold_python_kernels,
)

_FEWEST_IN_A_BATCH = 6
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
            raise WarpgaugeError(
                f"{path} holds no .cu file, none that the build compiles with -x cu, "
                "and no Python or OpenCL kernels that are taken in"
            )
    return list(dict.fromkeys(files))


def cuda_sources(files: Iterable[str], base: Snapshot) -> list[str]:
    """The .cu files among these that no other includes, and those that the build compiles as CUDA.

    Unless the settings say otherwise, Python and OpenCL files too.
    """
    listings, projects = Listings(), dict[str, Project]()

    def project_of(path: str) -> Project:
        if (folder := os.path.dirname(path)) not in projects:
            projects[folder] = Project(replace(base, path=path), listings)
        return projects[folder]

    def is_built_as_cuda(path: str) -> bool:
        if not path.lower().endswith(_OTHER_SOURCES):
            return False
        if commands := commands_near(project_of(path), path).get(path):
            return any(map(_says_cuda, commands))
        # Only what the default build compiles: no options are tried for a file that may be plain C++.
        return may_hold_kernels(text_or_nothing(path)) and bool(
            ask_build(project_of(path), path, "", lambda: False).found
        )

    def is_covered(path: str) -> bool:
        """Its kernels are sure to show with the file that includes it."""
        if os.path.basename(path) not in included:
            return False
        project = project_of(path)
        includers = [] if path in commands_near(project, path) else source_includers(project, path)
        names = (
            each.name
            for file in found.intersection(includers)
            for each in unconditional_includes(text_or_nothing(file))
        )
        return (
            os.path.basename(path) in map(os.path.basename, names)
            and not flags_for(project, path).is_the_builds
        )

    def is_asked_for(path: str) -> bool:
        if is_python(path) and project_of(path).settings.python:
            return may_hold_python_kernels(text_or_nothing(path))
        return (
            is_opencl(path)
            and project_of(path).settings.opencl
            and may_hold_opencl_kernels(text_or_nothing(path))
        )

    sources = [path for path in files if is_cuda_source(path) or is_built_as_cuda(path) or is_asked_for(path)]
    found = set(sources)
    included = {name for path in sources for name in sources_included_in(text_or_nothing(path))}
    opencl_parts = {
        os.path.normpath(os.path.join(os.path.dirname(path), each.name))
        for path in filter(is_opencl, sources)
        for each in unconditional_includes(text_or_nothing(path))
        if is_opencl(each.name) and each.name != os.path.basename(path)
    }
    # An OpenCL file that another includes may need that file's macros.
    sources = [path for path in sources if path not in opencl_parts]
    return [path for path in sources if is_asked_for(path) or not is_covered(path)]


def _says_cuda(command: Command) -> bool:
    """Without -x, nvcc hands such a file to the host compiler as it is."""
    return bool(_AS_CUDA.search(command.given if isinstance(command.given, str) else " ".join(command.given)))


def scheduled(paths: Sequence[str], workers: int) -> dict[str, Purpose]:
    """The files in the order in which to compile them, each with the purpose that makes that quickest."""
    groups: dict[object, list[str]] = {}
    # A large file that started last would leave the other cores idle.
    for path in sorted(paths, key=_file_size, reverse=True):
        shared = _leading_includes(path) if len(paths) > workers and is_cuda_source(path) else ()
        groups.setdefault(shared or path, []).append(path)
    usual = Purpose.BATCH if len(paths) >= _FEWEST_IN_A_BATCH else Purpose.REPORT
    # Each worker keeps its own compilers waiting, so that pays only if one gets several of the files.
    return {
        path: Purpose.SAME_INCLUDES if len(group) > workers else usual
        for group in groups.values()
        for path in group
    }


def _file_size(path: str) -> int:
    file = status(path)
    return file.st_size if file else 0


def _leading_includes(path: str) -> tuple[str, ...]:
    """All directives up to the last of them, and the folder if they may mean files in it."""
    text = text_or_nothing(path)
    start = text[: preamble(text).end]
    if not (included := includes(start)):
        return ()
    folder = os.path.dirname(path) if any(include.quoted for include in included) else ""
    return folder, *(directive.code for directive in directives(start))


def merged(reports: Sequence[Report]) -> Report:
    """One report for all files.

    A kernel or finding from a header that several files include is listed once.
    """
    instantiated = {(kernel.path, kernel.line) for report in reports for kernel in report.kernels}
    templates = (each for report in reports for each in report.not_instantiated)
    previews = (each for report in reports for each in report.previews)
    return Report(
        path=reports[0].path if reports else "",
        compilations=tuple(dict.fromkeys(each for report in reports for each in report.compilations)),
        kernels=tuple(dict.fromkeys(each for report in reports for each in report.kernels)),
        launches=tuple(dict.fromkeys(each for report in reports for each in report.launches)),
        diagnostics=tuple(dict.fromkeys(each for report in reports for each in report.diagnostics)),
        accesses=tuple(dict.fromkeys(each for report in reports for each in report.accesses)),
        not_instantiated=tuple(each for each in templates if (each.path, each.line) not in instantiated),
        previews=tuple(
            each for each in previews if (each.template.path, each.template.line) not in instantiated
        ),
        preview_accesses=tuple(each for report in reports for each in report.preview_accesses),
        failures=tuple(dict.fromkeys(each for report in reports for each in report.failures)),
    )
