"""Notices a script that may build a file with flags that are not known."""

from __future__ import annotations

import os
import re

from warpgauge.base.files import text_or_nothing
from warpgauge.project.tree import folders_above

_BUILD_SCRIPTS = ("CMakeLists.txt", "Makefile", "makefile", "meson.build", "setup.py", "BUILD", "BUILD.bazel")
_BUILDS_CUDA = re.compile(r"cuda|nvcc|\.cu\b", re.IGNORECASE)


def unread_script(root: str, path: str) -> str | None:
    """The path, relative to the root, of a build script that may compile the file."""
    stem = re.escape(os.path.splitext(os.path.basename(path))[0])
    names_it = re.compile(rf"(?<![\w-]){stem}\.(?:cu|o)\b|[*%@<)]\.cu\b", re.IGNORECASE)
    for folder in folders_above(path, root):
        for script in (os.path.join(folder, name) for name in _BUILD_SCRIPTS):
            # A Makefile must name the file or a .cu pattern, since Makefiles do many jobs. Other scripts need
            # only mention CUDA: they list whole folders in too many ways to follow.
            mention = names_it if script.lower().endswith("makefile") else _BUILDS_CUDA
            if mention.search(text_or_nothing(script)):
                return os.path.relpath(script, root)
    return None
