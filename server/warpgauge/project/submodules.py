"""Tells when a header is missing because a git submodule has not been fetched."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable

from warpgauge.base.files import text_or_nothing
from warpgauge.base.paths import is_inside
from warpgauge.project.tree import folders_above
from warpgauge.toolchain.options import values
from warpgauge.toolchain.unit import Unit

_PATH = re.compile(r"^\s*path\s*=\s*(.+?)\s*$", re.MULTILINE)


def empty_submodules(unit: Unit, missing_headers: Iterable[str]) -> tuple[str, ...]:
    """Those that an include folder leads into, or that a header's path names."""
    headers = list(filter(None, missing_headers))
    folders = [os.path.dirname(unit.path), *values(unit.options, "I", "isystem", "iquote")]
    places = [os.path.normpath(os.path.join(folder, header)) for folder in folders for header in headers]
    words = {
        part.lower().removesuffix(".h").removesuffix(".hpp")
        for header in headers
        for part in header.split("/")
    }
    return tuple(
        name
        for root in (folders_above(unit.path) if headers else ())
        for name in _PATH.findall(text_or_nothing(os.path.join(root, ".gitmodules")))
        if _is_empty(folder := os.path.join(root, name))
        and (any(is_inside(place, folder) for place in places) or os.path.basename(name).lower() in words)
    )


def _is_empty(folder: str) -> bool:
    try:
        return not os.listdir(folder)
    except OSError:
        return True
