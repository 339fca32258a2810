"""All that a reader may ask of the world. An evaluation lasts until one of the answers changes."""

from __future__ import annotations

import os
import shutil
from collections.abc import Callable, Hashable
from typing import TypeVar, cast

from warpgauge.base.files import read_text
from warpgauge.base.inputs import FolderListed, Inputs, Observation, PathKind, files_seen, still_hold
from warpgauge.model import WarpgaugeError
from warpgauge.project.builds.machine import Machine

Value = TypeVar("Value")
_MOST_REMEMBERED = 64
_LARGEST_SCRIPT_MB = 4
_remembered: dict[Hashable, tuple[Inputs, object]] = {}


class Surroundings:
    """Paths are absolute. The process's environment never changes, so readers use `os.environ` directly."""

    def __init__(self, root: str, machine: Machine) -> None:
        self.root, self.machine = root, machine
        self.seen: set[Observation] = set()

    def text(self, path: str) -> str | None:
        """None for a file that is missing, binary or too large."""
        self.seen |= files_seen([path])
        try:
            return read_text(path, _LARGEST_SCRIPT_MB)
        except WarpgaugeError:
            return None

    def exists(self, path: str) -> bool:
        return self._kind(path) is not None

    def is_file(self, path: str) -> bool:
        return self._kind(path) is False

    def is_folder(self, path: str) -> bool:
        return self._kind(path) is True

    def _kind(self, path: str) -> bool | None:
        self.seen.add(seen := PathKind.of(path))
        return seen.is_folder

    def names_in(self, folder: str) -> list[str]:
        """Sorted. Globs are built on this."""
        self.seen.add(seen := FolderListed.of(folder))
        return sorted(seen.names)

    def which(self, program: str) -> str | None:
        """Only looks. A program of the project's is never run."""
        return self.machine.nvcc if program == "nvcc" else shutil.which(program)

    def remembered(self, key: Hashable, evaluate: Callable[[Surroundings], Value]) -> Value:
        """Evaluates once for all files and edits. `evaluate` must ask through the object that it is given."""
        key = key, self.root, self.machine, tuple(os.environ.items())
        known = _remembered.get(key)
        if known is None or not still_hold(known[0]):
            own = Surroundings(self.root, self.machine)
            value = evaluate(own)
            known = _remembered[key] = frozenset(own.seen), value
            for oldest in list(_remembered)[:-_MOST_REMEMBERED]:
                _remembered.pop(oldest, None)
        self.seen |= known[0]
        return cast(Value, known[1])
