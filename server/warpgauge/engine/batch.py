"""Many files at once, as the command line and the workspace's kernel list need them."""

from __future__ import annotations

import math
import os
from collections.abc import Iterable, Sequence

from warpgauge.base.paths import canonical
from warpgauge.model import Report, WarpgaugeError
from warpgauge.project.tree import walk
from warpgauge.source.units import is_cuda_source


def files_under(paths: Iterable[str]) -> list[str]:
    """The files named, and the .cu files in the folders named. Headers are covered by their includers."""
    files = []
    for path in paths:
        if not os.path.exists(path):
            raise WarpgaugeError(f"{path} does not exist")
        if not os.path.isdir(path):
            files.append(canonical(path))
        elif found := sorted(filter(is_cuda_source, walk(os.path.realpath(path), math.inf, math.inf))):
            files += found
        else:
            raise WarpgaugeError(f"{path} holds no .cu file")
    return list(dict.fromkeys(files))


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
