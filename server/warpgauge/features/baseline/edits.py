"""Whether files were edited after a baseline was written."""

from __future__ import annotations

import os
from collections.abc import Collection
from functools import cached_property

from warpgauge.base.files import status, text_or_nothing
from warpgauge.base.jobs import Job
from warpgauge.project.compile_commands import DATABASE_FILE
from warpgauge.project.history import History, last_change

# Files that were copied together with the baseline are a little newer than it, without any edit.
_COPYING_NS = 10**8


class Edits:
    def __init__(self, baseline: str, job: Job) -> None:
        self._baseline, self._job = baseline, job

    @cached_property
    def _then(self) -> tuple[History, bool] | None:
        """The files of the commit that brought this baseline, and whether that commit is certain."""
        commit, is_certain = last_change(self._baseline, self._job)
        history = History(self._job, [commit] if commit else [])
        is_committed = commit and history.texts([self._baseline]).get(self._baseline) == text_or_nothing(
            self._baseline
        )
        return (history, is_certain) if is_committed else None

    def any_in(self, paths: Collection[str]) -> bool | None:
        """None where nothing shows an edit, but one cannot be ruled out."""
        if not self._then:
            return self._any_newer(paths) or None
        history, is_certain = self._then
        then, last = history.texts(paths), History(self._job).texts(paths)
        if any(then.get(path) != text_or_nothing(path) for path in then.keys() | last.keys()):
            return True
        # A file that git does not hold, such as a generated one, may have changed unseen.
        return False if is_certain and all(path in then for path in filter(os.path.exists, paths)) else None

    def _any_newer(self, paths: Collection[str]) -> bool:
        """A build writes its database again and again, so the time of that file means nothing."""
        files = (status(path) for path in paths if os.path.basename(path) != DATABASE_FILE)
        written = status(self._baseline)
        return any(
            each and written and each.st_mtime_ns > written.st_mtime_ns + _COPYING_NS for each in files
        )
