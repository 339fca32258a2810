"""Which of the user's files include which, found without a compiler and so without regard to #if."""

from __future__ import annotations

import os
from collections.abc import Mapping
from functools import lru_cache

from warpgauge.base.files import Stamp, stamp, text_or_nothing
from warpgauge.base.inputs import FileSeen
from warpgauge.base.paths import canonical
from warpgauge.source.directives import Include, includes
from warpgauge.toolchain.options import Options, values

_MOST_FILES = 2000


@lru_cache(maxsize=8192)
def _includes_on_disk(path: str, _: Stamp) -> list[Include]:
    return includes(text_or_nothing(path))


def includes_on_disk(path: str) -> list[Include]:
    return _includes_on_disk(path, stamp(path))


class IncludeGraph:
    """The files that one file reaches. Folders of system headers are not entered."""

    def __init__(self, path: str, options: Options, texts: Mapping[str, str]) -> None:
        self._quote_folders = values(options, "iquote")
        self._folders = values(options, "I")
        self._texts = texts
        self.absent: set[str] = set()  # paths tried in vain; a new file there would be included
        self.edges: dict[str, set[str]] = {}
        self.seen: set[FileSeen] = set()  # the files that were read from disk, as they were just before
        waiting = [path]
        while waiting and len(self.edges) < _MOST_FILES:
            if (file := waiting.pop()) not in self.edges:
                if file not in texts:
                    self.seen.add(FileSeen(file, stamp(file)))
                found = includes(texts[file]) if file in texts else includes_on_disk(file)
                self.edges[file] = {target for each in found if (target := self.resolve(each, file))}
                waiting += self.edges[file]

    def resolve(self, include: Include, includer: str) -> str | None:
        near = [os.path.dirname(includer), *self._quote_folders] if include.quoted else []
        for folder in (*near, *self._folders):
            candidate = os.path.join(folder, include.name)
            if os.path.normpath(candidate) in self._texts or (
                candidate not in self.absent and os.path.isfile(candidate)
            ):
                return canonical(candidate)
            self.absent.add(candidate)
        return None

    def leading_to(self, files: set[str]) -> set[str]:
        """The members of `files` that are included, and every file that includes them, directly or not."""
        found = files & self.edges.keys()
        while more := {file for file, targets in self.edges.items() if file not in found and targets & found}:
            found |= more
        return found
