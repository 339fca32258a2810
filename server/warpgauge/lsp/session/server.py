"""The state that the protocol's features share. It is touched only on the event loop."""

from __future__ import annotations

import logging
import os
import re
from collections.abc import Callable
from typing import Any
from urllib.parse import unquote

from lsprotocol import types
from pygls import uris
from pygls.exceptions import JsonRpcException
from pygls.lsp.server import LanguageServer
from pygls.protocol import JsonRPCRequestMessage, LanguageServerProtocol
from pygls.protocol.language_server import lsp_method

from warpgauge import __version__
from warpgauge.base.files import text_or_nothing
from warpgauge.base.paths import canonical
from warpgauge.builds.remembered import consent_for
from warpgauge.lsp.session.document import Document
from warpgauge.lsp.session.positions import Positions
from warpgauge.lsp.session.workers import Workers
from warpgauge.model import Consent, Edit, Snapshot, WarpgaugeError
from warpgauge.settings import Settings
from warpgauge.source.python.literals import code_of, in_file
from warpgauge.source.text import Span
from warpgauge.source.units import is_cuda_source, is_header
from warpgauge.views.text import one_line

log = logging.getLogger(__name__)
_UNREADABLE_REQUEST = "$/warpgauge/unreadableRequest"  # never sent; it leads to `_refuse`
_SUFFIXES = {"python": ".py", "opencl": ".cl"}


class _Protocol(LanguageServerProtocol):
    def structure_message(self, data: dict[str, Any]) -> Any:
        """pygls drops a request that it cannot read, and the client would wait for ever."""
        try:
            return super().structure_message(data)
        except JsonRpcException as error:
            if "method" not in data or not isinstance(data.get("id"), int | str):
                raise
            return JsonRPCRequestMessage(data["id"], _UNREADABLE_REQUEST, self.VERSION, error)

    @lsp_method(types.WORKSPACE_EXECUTE_COMMAND)
    async def lsp_workspace__execute_command(  # type: ignore[override]
        self, params: types.ExecuteCommandParams
    ) -> Any:
        """pygls gives a command a task of its own, which would go on after its request is cancelled."""
        handler, arguments, keywords = next(super().lsp_workspace__execute_command(params))
        return await handler(*arguments, **keywords)


def _refuse(error: JsonRpcException) -> None:
    raise error


class Server(LanguageServer):
    def __init__(self, workers: Workers) -> None:
        # pygls's incremental sync breaks lines at form feeds, which LSP does not.
        full = types.TextDocumentSyncKind.Full
        super().__init__("warpgauge", __version__, protocol_cls=_Protocol, text_document_sync_kind=full)
        self.feature(_UNREADABLE_REQUEST)(_refuse)
        self.workers = workers
        self.documents: dict[str, Document] = {}
        self.editor_name = ""
        self.editor_options: dict[str, Any] = {}
        self.unusable_options: tuple[str, ...] = ()  # as in Snapshot
        self.chosen_options: dict[str, Any] = {}  # set by commands
        self.settings_of: dict[str, Settings] = {}  # by URI, including the project's warpgauge.toml
        self.on_options_changed: Callable[[], None] = lambda: None
        self._said: set[str] = set()

    def document(self, uri: object) -> Document:
        if not isinstance(uri, str) or uri not in self.documents:
            raise WarpgaugeError("open a CUDA file first")
        return self.documents[uri]

    @property
    def options(self) -> dict[str, Any]:
        return {**self.editor_options, **self.chosen_options}

    def settings(self, document: Document) -> Settings:
        return self.settings_of.get(document.uri) or Settings.of(self.options)

    @property
    def roots(self) -> tuple[str, ...]:
        folders = list(self.workspace.folders) or [self.workspace.root_uri or ""]
        return tuple(os.path.realpath(path) for folder in folders if (path := uris.to_fs_path(folder)))

    def snapshot(self, path: str) -> Snapshot:
        """Holds the text of `path` and of unsaved documents.

        Other files are read from disk, where another program may have changed them.
        """
        texts = {
            each.path: each.text
            for each in self.documents.values()
            if each.differs_from_disk or each.path == path
        }
        opened = (each.path for each in self.documents.values() if is_cuda_source(each.path))
        return Snapshot(
            path,
            texts,
            self.options,
            roots=self.roots,
            consent=Consent.NONE,
            unusable_options=self.unusable_options,
            open_files=frozenset(opened if is_header(path) else ()),
        )

    @property
    def withholds_trust(self) -> bool:
        """As VS Code does in Restricted Mode. The user has decided, and is not asked."""
        return self.options.get("trusted") is False

    def allows_builds(self, root: str) -> bool | None:
        """Whether the project's build may run in the sandbox. None if the user has yet to be asked."""
        return bool(self.options["trusted"]) if "trusted" in self.options else consent_for(root)

    def path_of(self, uri: str, language: str = "") -> str:
        """A buffer without a file gets a made-up path in the workspace, so that it can be compiled."""
        if uri.startswith("file:") and (path := uris.to_fs_path(uri)):
            return canonical(path)
        name = "".join(character if character.isalnum() else "-" for character in uri)[-100:]
        return os.path.join(next(iter(self.roots), os.sep), name + _SUFFIXES.get(language, ".cu"))

    def as_shown(self, text: str) -> str:
        """The text with each made-up path replaced by the name that the editor shows for its buffer."""
        for document in self.documents.values():
            if not document.is_file:
                name = one_line(unquote(re.split("[:/]", document.uri.partition("?")[0])[-1]))
                for made_up in (document.path, os.path.basename(document.path)):
                    text = text.replace(made_up, name)
        return text

    def uri_of(self, path: str) -> str:
        opened = (document.uri for document in self.documents.values() if document.path == path)
        return next(opened, None) or uris.from_fs_path(path) or path

    def text_of(self, path: str) -> str:
        """The text on the screen, or else on disk."""
        opened = [document.text for document in self.documents.values() if document.path == path]
        return opened[0] if opened else text_or_nothing(path)

    def code_of(self, path: str) -> str:
        """As `text_of`, but of a Python file only the device code in it."""
        return code_of(path, self.text_of(path))

    def text_edit(self, path: str, edit: Edit) -> types.TextEdit:
        """For an edit of `code_of`."""
        edit = in_file(path, self.text_of(path), edit)
        return types.TextEdit(self.positions_in(path).of_span(Span(edit.start, edit.end)), edit.text)

    def positions_in(self, path: str) -> Positions:
        opened = (document.positions for document in self.documents.values() if document.path == path)
        return next(opened, None) or Positions(text_or_nothing(path), self.encoding)

    @property
    def encoding(self) -> str:
        chosen = self.workspace.position_encoding or types.PositionEncodingKind.Utf16
        return types.PositionEncodingKind(chosen).value

    def client_can(self, path: str) -> Any:
        """The client's capability at a dotted path, or None."""
        value: Any = self.client_capabilities
        for name in path.split("."):
            value = value.get(name) if isinstance(value, dict) else getattr(value, name, None)
        return value

    def refresh(self) -> None:
        if self.client_can("workspace.inlay_hint.refresh_support"):
            self.workspace_inlay_hint_refresh(None)
        if self.client_can("workspace.code_lens.refresh_support"):
            self.workspace_code_lens_refresh(None)

    def say_once(self, message: str, kind: types.MessageType = types.MessageType.Warning) -> None:
        if message not in self._said:
            self._said.add(message)
            log.warning("%s", message)
            self.window_show_message(types.ShowMessageParams(kind, f"warpgauge: {self.as_shown(message)}"))

    def report_server_error(self, error: Exception, source: Any) -> None:
        """Logs a message that could not be handled, without interrupting the user."""
        log.error("a message could not be handled: %s", error)
