"""The editor's settings, at the start and whenever they change."""

from __future__ import annotations

import asyncio
from typing import Any

from lsprotocol import types
from pygls.exceptions import JsonRpcException

from warpgauge.lsp.session import picked_arch
from warpgauge.lsp.session.server import Server
from warpgauge.occupancy.architectures import misspelt
from warpgauge.settings import Settings, may_affect_figures, validate

_SECTION = "warpgauge"
_CLIENT_KEYS = ("server", "trace")


def _sends_all_settings(server: Server) -> bool:
    """Our own clients send every setting each time. Other clients may rely on initialization options."""
    return server.client_can("experimental.warpgauge") is not None


class Configuration:
    def __init__(self, server: Server) -> None:
        self._server = server
        self._initial: dict[str, Any] = {}

    def initialize(self, given: object) -> None:
        self._initial = self._table(given.get(_SECTION, given) if isinstance(given, dict) else given)
        self._server.editor_options, self._server.unusable_options = self._validated(self._initial)
        picked_arch.restore(self._server, setting_is_known=_sends_all_settings(self._server))

    async def pull(self, replaces_initial: bool) -> None:
        if self._server.client_can("workspace.configuration"):
            question = types.ConfigurationParams([types.ConfigurationItem(section=_SECTION)])
            try:
                answers = await self._server.workspace_configuration_async(question)
            except JsonRpcException:
                return
            if answers and answers[0] is not None:
                self.apply(answers[0], replaces_initial)

    def apply(self, given: object, replaces_initial: bool) -> None:
        """Takes the editor's `warpgauge` section.

        A key that the section sets is dropped from the initialization options, so that it can be unset later.
        """
        table = self._table(given)
        self._initial = {} if replaces_initial else {k: v for k, v in self._initial.items() if k not in table}
        options, unusable = self._validated({**self._initial, **table})
        if (options, unusable) != (self._server.editor_options, self._server.unusable_options):
            has_new_arch = options.get("arch") != self._server.editor_options.get("arch")
            for key in [
                k for k in self._server.chosen_options if options.get(k) != self._server.editor_options.get(k)
            ]:
                del self._server.chosen_options[key]
            self._server.editor_options, self._server.unusable_options = options, unusable
            if has_new_arch:
                picked_arch.restore(self._server, setting_is_known=True)
            self._server.on_options_changed()

    def _table(self, given: object) -> dict[str, Any]:
        """What is no table counts as one unknown setting."""
        table = given if isinstance(given, dict) else {_SECTION: given} if given else {}
        return {key: value for key, value in table.items() if value is not None and key not in _CLIENT_KEYS}

    def _validated(self, table: dict[str, Any]) -> tuple[dict[str, Any], tuple[str, ...]]:
        """The usable settings, and what is wrong with those others that may affect figures."""
        options, problems = validate(table)
        if _SECTION in problems and not isinstance(table[_SECTION], dict):
            problems[_SECTION] = f"the settings must be a table, not {table[_SECTION]!r:.60}"
        if wrong := misspelt(Settings.of(options).arch):
            problems["arch"] = " ".join(wrong.values())
            del options["arch"]
        for message in problems.values():
            self._server.say_once(message)
        of_figures = (message for key, message in problems.items() if may_affect_figures(key, table[key]))
        return options, tuple(f"in the editor's settings: {message}" for message in of_figures)


def register(server: Server, configuration: Configuration) -> None:
    pulls: set[asyncio.Task[None]] = set()

    # Not a coroutine, since pygls keeps the future of such a notification for ever.
    @server.feature(types.WORKSPACE_DID_CHANGE_CONFIGURATION)
    def did_change(params: types.DidChangeConfigurationParams) -> None:
        is_whole = _sends_all_settings(server)
        if isinstance(params.settings, dict) and _SECTION in params.settings:
            configuration.apply(params.settings[_SECTION], is_whole)
        else:
            pull = asyncio.create_task(configuration.pull(is_whole))
            pulls.add(pull)
            pull.add_done_callback(pulls.discard)

    @server.feature(types.WORKSPACE_DID_CHANGE_WORKSPACE_FOLDERS)
    def did_change_folders(params: types.DidChangeWorkspaceFoldersParams) -> None:
        server.on_options_changed()
