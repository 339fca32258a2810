"""Starts a file's analysis again when anything that it depended on has changed.

By polling, since not every editor watches files and none watches those outside its workspace.
"""

from __future__ import annotations

import asyncio
import logging
import os
import time
from collections.abc import Callable, Mapping
from functools import cache

from warpgauge.base.inputs import InputLog, Observation
from warpgauge.lsp.session.runs import Run, Runs
from warpgauge.lsp.session.server import Server

log = logging.getLogger(__name__)
_EVERY_S = 1.0
# Searches are repeated so seldom that those of the file in front, and those of all others together,
# each take this share of the time.
_SHARE_FOR_SEARCHES = 0.02
# A search of a huge tree stops at a time limit, and would then answer differently each time.
_LONGEST_SEARCH_S = 2.5


async def watch(server: Server, runs: Runs, leave: Callable[[], None]) -> None:
    """Until the editor's process has gone."""
    watcher = Watcher(server, runs)
    # In a container the editor's process id means nothing, so only one that was once seen counts.
    editor = f"/proc/{server.process_id}"
    editor_was_seen = os.path.exists(editor)
    while not editor_was_seen or os.path.exists(editor):
        await asyncio.sleep(_EVERY_S)
        await watcher.look()
    leave()


class Watcher:
    def __init__(self, server: Server, runs: Runs) -> None:
        self._server, self._runs = server, runs
        self._next_search: dict[str, float] = {}

    async def look(self) -> None:
        """A failure costs this one look at this one file."""
        started = {uri: run for uri, run in self._runs.of.items() if run.started_ns}
        self._next_search = {uri: self._next_search.get(uri, 0) for uri in self._runs.of}
        holds: Callable[[Observation], bool] = cache(lambda each: each.holds())
        for uri, run in started.items():
            try:
                if await self._is_outdated(uri, run, holds) and self._runs.of.get(uri) is run:
                    self._runs.restart(self._server.documents[uri])
            except Exception:
                log.exception("the files that %s depends on could not be checked", uri)

    async def _is_outdated(self, uri: str, run: Run, holds: Callable[[Observation], bool]) -> bool:
        if self._runs.of.get(uri) is not run:
            return False
        snapshot, inputs = self._server.snapshot(self._server.documents[uri].path), run.job.inputs
        if await asyncio.to_thread(_has_changed, inputs, run.texts, snapshot.texts, holds):
            return True
        if (started := time.monotonic()) < self._next_search[uri]:
            return False
        searches_hold = await asyncio.to_thread(self._server.analyzer.searches_hold, snapshot, inputs)
        seconds, sharers = time.monotonic() - started, 1 if uri == self._runs.front else len(self._runs.of)
        self._next_search[uri] = started + seconds * sharers / _SHARE_FOR_SEARCHES
        return not searches_hold and seconds < _LONGEST_SEARCH_S


def _has_changed(
    inputs: InputLog, then: Mapping[str, str], now: Mapping[str, str], holds: Callable[[Observation], bool]
) -> bool:
    edited = (path for path in then.keys() | now.keys() if then.get(path) != now.get(path))
    return any(map(inputs.depends_on, edited)) or not all(map(holds, inputs.observations))
