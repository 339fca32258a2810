"""Canonical paths, so that two spellings of a file's path compare equal."""

from __future__ import annotations

import os


def canonical(path: str | os.PathLike[str], directory: str = "") -> str:
    """The path with links resolved in its folder only: the compiler seeks includes beside a linked file."""
    folder, name = os.path.split(os.path.join(directory, path))
    if name in ("", ".", ".."):
        return os.path.realpath(os.path.join(folder, name))
    return os.path.join(os.path.realpath(folder), name)


def is_inside(path: str, folder: str) -> bool:
    return (path + os.sep).startswith(folder.rstrip(os.sep) + os.sep)
