"""The commands that make a file's flags known: asking the build, and drafting a warpgauge.toml."""

from __future__ import annotations

import asyncio
import os
from dataclasses import replace

from lsprotocol import types

from warpgauge.base.jobs import Job
from warpgauge.base.sandbox import running
from warpgauge.builds.model import System
from warpgauge.features.configure.configuring import ConfigureRequest
from warpgauge.lsp.commands.support import Argument, command, on_the_loop, page, with_progress
from warpgauge.lsp.handlers.flag_actions import creating, draft_for, draft_path
from warpgauge.lsp.session.builds import Builds
from warpgauge.lsp.session.server import Server
from warpgauge.lsp.tasks import builds as tasks
from warpgauge.model import Consent, WarpgaugeError

_NEEDS_CONSENT = (
    "asking the build runs the project's scripts, so it needs your consent or a trusted workspace; "
    "or run `warpgauge configure` in a terminal"
)


def register(server: Server, builds: Builds) -> None:
    asking, worker = asyncio.Lock(), server.workers.commands

    def tell(message: str) -> None:
        server.window_show_message(types.ShowMessageParams(types.MessageType.Info, f"warpgauge: {message}"))

    @command(server, "configure")
    async def ask_the_build(argument: Argument) -> Argument | None:
        request, settings = _request(server, argument), server.settings(server.document(argument.get("uri")))
        if argument.get("forget"):
            scripts = await asyncio.wrap_future(worker.submit(tasks.forget, Job(settings), request))
            builds.forget_consent(request.root)
            server.on_options_changed()
            tell(f"forgot the options of {', '.join(scripts)}" if scripts else "no options were stored")
            return None
        if not settings.build_scripts:
            raise WarpgaugeError("the setting build_scripts is off, so the build's answer would not be used")
        is_trusted = server.options.get("trusted")
        is_possible = is_trusted or await asyncio.to_thread(running.is_available)
        if not is_possible or not await builds.consent(request.root, again=True):
            raise WarpgaugeError(_NEEDS_CONSENT)
        request = replace(request, consent=Consent.ANYWHERE if is_trusted else Consent.SANDBOX)
        if asking.locked():
            raise WarpgaugeError("the build is already being asked")
        said: list[str] = []

        def say(line: str) -> None:
            tell(line)
            said.append(f"{line}\n")

        async with asking:
            summary = await with_progress(
                server,
                "Asking the build",
                lambda job: worker.submit_telling(
                    on_the_loop(say), tasks.configure, job.under(settings), request
                ),
            )
        server.on_options_changed()
        return page(server, "warpgauge configure", "text", "".join(said) + summary)

    @command(server, "draftSettings")
    async def draft_settings(argument: Argument) -> None:
        document = server.document(argument.get("uri"))
        if not argument.get("drafted"):
            await _create(server, *draft_for(server, document))
        path = draft_path(server, document)
        if server.client_can("window.show_document.support"):
            server.window_show_document(types.ShowDocumentParams(server.uri_of(path), take_focus=True))
        else:
            tell(f"drafted {os.path.basename(path)} in {os.path.dirname(path)}")


async def _create(server: Server, path: str, text: str) -> None:
    if (edit := creating(server, path, text)) and server.client_can("workspace.apply_edit"):
        answer = await server.workspace_apply_edit_async(types.ApplyWorkspaceEditParams(edit))
        if not answer.applied:
            raise WarpgaugeError(f"the editor did not create {path}")
        return
    try:
        with open(path, "x", encoding="utf-8") as file:
            file.write(text)
    except OSError as error:
        raise WarpgaugeError(f"cannot write {path}: {error.strerror}") from error


def _request(server: Server, argument: Argument) -> ConfigureRequest:
    words, system = argument.get("args"), argument.get("system")
    are_strings = isinstance(words, list) and all(
        isinstance(each, str) and "\0" not in each for each in words
    )
    if words is not None and not are_strings:
        raise WarpgaugeError("args must be a list of strings")
    if system and system not in [*System]:
        raise WarpgaugeError(f"system must be one of {', '.join(System)}")
    path, arguments = server.document(argument.get("uri")).path, None if words is None else tuple(words)
    return ConfigureRequest(path, arguments, System(system) if system else None, roots=server.roots)
