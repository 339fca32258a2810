"""A copy of the project for the build to run in, so that what it writes there succeeds and does no harm.

The copy of /a/b is PREFIX/a/b. Paths that leave the project with `..` still lead somewhere, and removing
the prefix turns any text about the copy into text about the project.
"""

from __future__ import annotations

import os
import shutil
from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from warpgauge.base.files import Stamp, stamp
from warpgauge.base.jobs import Job
from warpgauge.base.paths import is_inside
from warpgauge.project.tree import folders_above

# What lies beyond these bounds is linked, not copied.
_LARGEST_FILE = 2**20
_MOST_BYTES = 256 * 2**20
_MOST_ENTRIES = 50_000
_MOST_NEIGHBOURS = 2000
_LINKED_FOLDERS = {".git", ".hg", "node_modules", "site-packages", "CMakeFiles"}
_ENVIRONMENT_MARKS = ("pyvenv.cfg", "conda-meta")


class TreeCopy:
    def __init__(self, root: str, prefix: str) -> None:
        self.root, self._prefix = root, prefix
        self._copied: dict[str, Stamp] = {}

    def of(self, path: str) -> str:
        return self._prefix + path

    def original(self, text: str) -> str:
        return text.replace(self._prefix, "")

    def make(self, script: str, ours: tuple[str, ...], job: Job) -> None:
        """`ours` are warpgauge's own folders, which may lie inside the project."""
        os.makedirs(self.of(os.path.dirname(script)))
        for folder in folders_above(self.root):
            for entry in _entries(folder)[:_MOST_NEIGHBOURS]:
                with suppress(FileExistsError):
                    os.symlink(entry.path, self.of(entry.path))
        needed = folders_above(script, self.root)
        waiting, size, count = deque(needed), 0, 0
        while waiting:
            job.check()
            for entry in _entries(waiting.popleft()):
                count += 1
                if entry.path in needed:
                    continue
                if entry.is_symlink():
                    target = os.readlink(entry.path)
                    os.symlink(
                        self.of(target) if is_inside(target, self.root) else target, self.of(entry.path)
                    )
                elif entry.is_dir() and count < _MOST_ENTRIES and entry.path not in ours and _is_own(entry):
                    os.mkdir(self.of(entry.path))
                    waiting.append(entry.path)
                elif (added := self._copy(entry, _MOST_BYTES - size)) is not None:
                    size += added
                else:
                    os.symlink(entry.path, self.of(entry.path))

    def _copy(self, entry: os.DirEntry[str], room: int) -> int | None:
        try:
            if not entry.is_file() or (size := entry.stat().st_size) > min(room, _LARGEST_FILE):
                return None
            shutil.copy2(entry.path, self.of(entry.path))
        except (FileNotFoundError, PermissionError):
            return None
        self._copied[entry.path] = stamp(self.of(entry.path))
        return size

    def is_unchanged(self, path: str) -> bool:
        """Whether the copy still has the file as the project had it."""
        return path in self._copied and self._copied[path] == stamp(self.of(path))

    def written(self) -> Iterator[str]:
        """The files that the build made or changed in the copy, by their paths in the project."""
        for folder, _, names in os.walk(self.of(self.root)):
            for path in (os.path.join(folder, name) for name in names):
                if not os.path.islink(path) and not self.is_unchanged(self.original(path)):
                    yield self.original(path)


def _entries(folder: str) -> list[os.DirEntry[str]]:
    try:
        return sorted(os.scandir(folder), key=lambda entry: entry.name)
    except OSError:
        return []


def _is_own(folder: os.DirEntry[str]) -> bool:
    is_environment = any(os.path.exists(Path(folder.path, mark)) for mark in _ENVIRONMENT_MARKS)
    return folder.name not in _LINKED_FOLDERS and not is_environment


def stamps_in(root: str, ours: tuple[str, ...]) -> dict[str, Stamp]:
    """For telling afterwards what was written into the project itself."""
    found: dict[str, Stamp] = {}
    for folder, subfolders, names in os.walk(root):
        subfolders[:] = [name for name in subfolders if os.path.join(folder, name) not in ours]
        found |= {path: stamp(path) for path in (os.path.join(folder, name) for name in names)}
        if len(found) > 4 * _MOST_ENTRIES:
            break
    return found
