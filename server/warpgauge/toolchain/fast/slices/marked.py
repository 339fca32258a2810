"""One slice for each marked instance, all from one reading of the headers."""

from __future__ import annotations

import re
import threading
from collections.abc import Callable

from warpgauge.base.jobs import Job
from warpgauge.source.marks import MARK, USE
from warpgauge.toolchain.fast.slices.index import Index
from warpgauge.toolchain.fast.slices.reach import Reach, written

_NUMBER = re.compile(rb"(?<=%s)\d+" % MARK.encode())
_USE = re.compile(rb"%s(\d+)_" % USE.encode())


class MarkedSlices:
    def __init__(self, preprocessed: bytes, is_users: Callable[[str], bool]) -> None:
        self._index, self._lock = Index(preprocessed), threading.Lock()
        own = self._index.declarations_in(is_users)
        self._uses = {int(use[1]): each for each in own if (use := _USE.search(each.lead))}
        self._constants = [each for each in own if b"((constant))" in each.lead]

    def slice(self, number: int, job: Job) -> bytes:
        """Its mark has the number 0, so the text is the same in every sweep. Empty if the mark is lost."""
        if not (use := self._uses.get(number)):
            return b""
        statement = use.body.strip().strip(b"{}")
        with self._lock:
            reach = Reach(self._index)
            reach.follow(self._constants, [(statement, use.space)], job)
            addition = (
                use.piece.scope,
                b"\n__attribute__((used)) void __warpgauge_instance() { %s }" % statement,
            )
            return _NUMBER.sub(b"0", written(self._index, reach.kept, [addition]))
