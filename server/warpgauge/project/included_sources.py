"""Finds what includes a source file that is not compiled by itself."""

from __future__ import annotations

import os

from warpgauge.project.flags.resolve import flags_for
from warpgauge.project.project import Project
from warpgauge.project.relatives import includers, may_be_included, sources_around, sources_included_in


def source_includers(project: Project, path: str) -> list[str]:
    """The likeliest first."""
    if not may_be_included(project, path):
        return []
    texts = {**project.snapshot.texts, path: project.text_of(path)}
    found = includers(path, sources_around(project, path), texts)
    included = {name for each in found for name in sources_included_in(project.text_of(each))}
    # One that is itself included is not what the compiler is given either.
    return [
        each
        for each in found
        if os.path.basename(each) not in included or flags_for(project, each).is_the_builds
    ]
