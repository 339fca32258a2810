"""The commands that make a file's flags known: asking the build, and drafting a warpgauge.toml."""

from __future__ import annotations

import asyncio
import os
from dataclasses import replace

from lsprotocol import types

from warpgauge.features.configure.asking import configure
from warpgauge.features.configure.keeping import forget
from warpgauge.features.configure.request import Request, System
from warpgauge.features.configure.summary import summary_text
from warpgauge.lsp.commands.support import Argument, command, in_thread, page
from warpgauge.lsp.handlers.flag_actions import creating, draft_for
from warpgauge.lsp.session.server import Server
from warpgauge.model import WarpgaugeError
from warpgauge.settings import Settings

_NEEDS_TRUST = (
    "asking the build runs the project's scripts, so it needs a trusted workspace (the setting trusted); "
    "or run `warpgauge configure` in a terminal"
)


def register(server: Server) -> None:
    asking = asyncio.Lock()

    def tell(message: str) -> None:
        server.window_show_message(types.ShowMessageParams(types.MessageType.Info, f"warpgauge: {message}"))

    @command(server, "configure")
    async def ask_the_build(argument: Argument) -> Argument | None:
        request, settings = _request(server, argument), Settings.of(server.options)
        if argument.get("forget"):
            scripts = await asyncio.to_thread(forget, request)
            server.on_options_changed()
            tell(f"forgot {', '.join(scripts)}" if scripts else "nothing was stored for this file")
            return None
        if not settings.trusted:
            raise WarpgaugeError(_NEEDS_TRUST)
        if not server.settings(server.document(argument.get("uri"))).build_scripts:
            raise WarpgaugeError("the setting build_scripts is off, so the build's answer would not be used")
        if asking.locked():
            raise WarpgaugeError("the build is already being asked")
        loop, said = asyncio.get_running_loop(), list[str]()

        def say(line: str) -> None:
            asyncio.run_coroutine_threadsafe(show(line), loop).result()
            said.append(f"{line}\n")

        async with asking:
            outcome = await in_thread(
                server, "Asking the build", lambda job: configure(request, job.under(settings), say)
            )
        server.on_options_changed()
        return page(server, "warpgauge configure", "text", "".join(said) + summary_text(outcome))

    async def show(line: str) -> None:
        tell(line)

    @command(server, "draftSettings")
    async def draft_settings(argument: Argument) -> None:
        path, text = draft_for(server, server.document(argument.get("uri")))
        if (edit := creating(server, path, text)) and server.client_can("workspace.apply_edit"):
            answer = await server.workspace_apply_edit_async(types.ApplyWorkspaceEditParams(edit))
            if not answer.applied:
                raise WarpgaugeError(f"the editor did not create {path}")
        else:
            try:
                with open(path, "x", encoding="utf-8") as file:
                    file.write(text)
            except OSError as error:
                raise WarpgaugeError(f"cannot write {path}: {error.strerror}") from error
        if server.client_can("window.show_document.support"):
            server.window_show_document(types.ShowDocumentParams(server.uri_of(path), take_focus=True))
        else:
            tell(f"drafted {os.path.basename(path)} in {os.path.dirname(path)}")


def _request(server: Server, argument: Argument) -> Request:
    words, system = argument.get("args") or [], argument.get("system")
    if not isinstance(words, list) or not all(isinstance(word, str) and "\0" not in word for word in words):
        raise WarpgaugeError("args must be a list of strings")
    request = Request(server.document(argument.get("uri")).path, tuple(words), roots=server.roots)
    if system and system not in [*System]:
        raise WarpgaugeError(f"system must be one of {', '.join(System)}")
    request = replace(request, repeats_arguments=argument.get("args") is None)
    return replace(request, system=System(system)) if system else request
