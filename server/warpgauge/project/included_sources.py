"""Finds what includes a source file that is not compiled by itself."""

from __future__ import annotations

import os
import re
from contextlib import suppress
from functools import lru_cache

from warpgauge.base.files import Stamp, stamp, text_or_nothing
from warpgauge.project.flags.resolve import flags_for
from warpgauge.project.flags.scripts import has_scripts
from warpgauge.project.project import Project
from warpgauge.project.relatives import includers
from warpgauge.project.tree import folders_above
from warpgauge.source.units import is_cuda_source, is_header

_INCLUDED_SOURCE = re.compile(r'#[ \t]*include[ \t]*["<](?:[^">\n]*/)?([^">\n/]+\.(?:cu|cpp|cc|cxx))[">]')
_FOLDERS_UP = 3


def source_includers(project: Project, path: str) -> list[str]:
    """The likeliest first. With `build_scripts` off, a source file is always compiled by itself."""
    if not project.settings.build_scripts:
        return []
    texts, name = {**project.snapshot.texts, path: project.text_of(path)}, os.path.basename(path)
    sources = (
        project.sources(path)
        if project.commands(path) or has_scripts(project, path)
        else _near(project, path)
    )
    # Nearly no source file is included, and this test is much quicker than following every include.
    if not any(
        name in (_names_in(texts[each]) if each in texts else _names_on_disk(each, stamp(each)))
        for each in sources
    ):
        return []
    found = includers(path, sources, texts)
    included = {name for each in found for name in _names_in(project.text_of(each))}
    # One that is itself included is not what the compiler is given either.
    return [
        each
        for each in found
        if os.path.basename(each) not in included or flags_for(project, each).is_the_builds
    ]


def _near(project: Project, path: str) -> list[str]:
    """Without a build, the file may lie in any large folder, which is not worth a walk."""
    found: list[str] = []
    for folder in folders_above(path, project.root)[:_FOLDERS_UP]:
        with suppress(OSError):
            found += (
                os.path.join(folder, each)
                for each in os.listdir(folder)
                if is_cuda_source(each) or is_header(each)
            )
    return found


def _names_in(text: str) -> frozenset[str]:
    return frozenset(_INCLUDED_SOURCE.findall(text))


@lru_cache(maxsize=16384)
def _names_on_disk(path: str, _: Stamp) -> frozenset[str]:
    return _names_in(text_or_nothing(path)) if os.path.splitext(path)[1] else frozenset()
