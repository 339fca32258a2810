"""Chooses the file to compile: a source file itself, or for a header a file that includes it."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from warpgauge.base.files import text_or_nothing
from warpgauge.engine.backends.backend import Request
from warpgauge.engine.device_code import DeviceCode
from warpgauge.model import CaveatKind
from warpgauge.project.flags.resolve import flags_for
from warpgauge.project.flags.source import FileFlags
from warpgauge.project.relatives import includers
from warpgauge.source.units import is_header

_MOST_TRIED = 3


def candidates(request: Request, last_good: str | None) -> Iterator[FileFlags]:
    """The flags of each file to try, likeliest first. Other includers are sought only if the first fails."""
    project, path, texts = request.project, request.unit.path, request.texts
    if not is_header(path) or path in project.commands(path):
        yield flags_for(project, path)
        return
    if last_good and last_good != path and (texts.get(last_good) or text_or_nothing(last_good)):
        yield flags_for(project, last_good)
    found = includers(path, project.sources(path), texts)
    for includer in [each for each in found if each != last_good][:_MOST_TRIED]:
        yield flags_for(project, includer)
    alone = flags_for(project, path)
    yield alone.with_caveat(CaveatKind.HEADER_ALONE) if found else alone


def first_that_serves(path: str, attempts: Iterable[DeviceCode]) -> DeviceCode:
    """The first compile that gives kernels of `path` or shows an error in `path`, else the best other."""
    tried = []
    for code in attempts:
        is_at_fault = any(each.location and each.location.path == path for each in code.compiled.errors)
        # Compiled alone, a header may fail only because it needs what its includers put before it.
        if code.has_kernels_in(path) or (code.failed and is_at_fault and code.unit.path != path):
            return code
        tried.append(code)
    return min(tried, key=lambda code: (path not in code.files, code.failed))
