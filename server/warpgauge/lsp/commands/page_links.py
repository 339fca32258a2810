"""Keeps a page's links on their source lines while the source is edited."""

from __future__ import annotations

from collections.abc import Mapping
from uuid import uuid4

from warpgauge.base.recent import Recent
from warpgauge.lsp.commands.support import Argument, command
from warpgauge.lsp.session.server import Server
from warpgauge.model import WarpgaugeError
from warpgauge.source.line_shifts import nearest_line
from warpgauge.views.pages.links import Link

Links = Mapping[tuple[str, int], Link]
_MOST_PAGES = 16


class PageLinks:
    def __init__(self, server: Server) -> None:
        self._server = server
        self._pages = Recent[str, tuple[Links, Mapping[str, str]]](_MOST_PAGES)

        @command(server, "relink")
        async def relink(argument: Argument) -> list[Argument]:
            if not (kept := self._pages.get(str(argument.get("id")))):
                raise WarpgaugeError("the page is too old; run its command again")
            return self._moved(*kept)

    def fields(self, links: Links, texts: Mapping[str, str]) -> Argument:
        """What a page with these links holds. `texts` are those that it was made from, by path."""
        if not links:
            return {}
        page_id = uuid4().hex
        self._pages.update({page_id: (links, texts)})
        relink = {"command": "warpgauge.relink", "argument": {"id": page_id}}
        return {"links": self._moved(links, texts), "relink": relink}

    def _moved(self, links: Links, texts: Mapping[str, str]) -> list[Argument]:
        present = {path: self._server.text_of(path) for path in texts}
        uris = {path: self._server.uri_of(path) for path in texts}
        is_edited = {path: present[path] != texts[path] for path in texts}
        return [
            {
                "uri": uris[path],
                "line": (nearest_line(line, texts[path], present[path]) if is_edited[path] else line) - 1,
                "own": link.own,
                "related": link.related,
            }
            for (path, line), link in links.items()
            if line
        ]
