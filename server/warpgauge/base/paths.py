"""One name for each file."""

from __future__ import annotations

import os


def canonical(path: str | os.PathLike[str], directory: str = "") -> str:
    """One name for a file. A linked file keeps its own folder, where the compiler seeks its includes."""
    folder, name = os.path.split(os.path.join(directory, path))
    if name in ("", ".", ".."):
        return os.path.realpath(os.path.join(folder, name))
    return os.path.join(os.path.realpath(folder), name)


def is_inside(path: str, folder: str) -> bool:
    return (path + os.sep).startswith(folder.rstrip(os.sep) + os.sep)
