"""Notices headers, databases and settings files that change on disk, and an editor that has gone.

By polling, since not every editor watches files and none watches those outside its workspace.
"""

from __future__ import annotations

import asyncio
import os
import time
from collections.abc import Callable

from warpgauge.base.files import Stamp, stamps, text_or_nothing
from warpgauge.lsp.session.runs import Run, Runs
from warpgauge.lsp.session.server import Server

_EVERY_S = 1.0


async def watch(server: Server, runs: Runs, leave: Callable[[], None]) -> None:
    seen: dict[str, Stamp] = {}
    # In a container the editor's process id may mean nothing, so watch it only if it exists at the start.
    editor = f"/proc/{server.process_id}"
    editor_was_seen = os.path.exists(editor)
    while not editor_was_seen or os.path.exists(editor):
        await asyncio.sleep(_EVERY_S)
        paths = {path for document in server.documents.values() for path in document.dependencies}
        before, seen = seen, await asyncio.to_thread(stamps, paths)
        texts = {document.path: document.text for document in server.documents.values()}
        for document in list(server.documents.values()):
            run = runs.of.get(document.uri)
            if run and run.started_ns:
                changed = [
                    p
                    for p in document.dependencies & seen.keys() - {document.path}
                    if _has_changed(p, before, seen, run)
                ]
                # Saving an open header has already restarted the documents that include it.
                if any(path not in texts or texts[path] != text_or_nothing(path) for path in changed):
                    runs.restart(document)
    leave()


def _has_changed(path: str, before: dict[str, Stamp], now: dict[str, Stamp], run: Run) -> bool:
    if path in before:
        return before[path] != now[path]
    known = now[path]
    return known is not None and run.started_ns <= known[0] <= time.time_ns()
