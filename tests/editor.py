"""Drives the real server over the protocol, as an editor does. It waits for "idle" and never sleeps."""

import asyncio
import json
import os
import sys
from itertools import accumulate
from pathlib import Path

from lsprotocol import types
from pytest_lsp import client_capabilities, make_test_lsp_client

PATIENCE_S = 240


def message(**fields):
    body = json.dumps({"jsonrpc": "2.0", **fields}).encode()
    return b"Content-Length: %d\r\n\r\n%s" % (len(body), body)


class Editor:
    @classmethod
    async def start(
        cls,
        python,
        root,
        options=None,
        env=None,
        encoding="utf-16",
        experimental=None,
        folders=None,
        answer=None,
    ):
        """`answer` is the title of the action that the user picks when the server asks."""
        self = cls()
        self.client = client = make_test_lsp_client()
        self.status, self.statuses, self.versions, self.texts = {}, [], {}, {}
        self.published = []  # the URI and the codes of every publishDiagnostics
        self.changed = asyncio.Event()

        @client.feature("warpgauge/status")
        def on_status(params):
            self.status[params.uri] = params
            self.statuses.append(params)
            self.changed.set()

        def on_diagnostics(params):
            client.diagnostics[params.uri] = params.diagnostics
            self.published.append((params.uri, [each.code for each in params.diagnostics]))

        client.protocol.fm.features[types.TEXT_DOCUMENT_PUBLISH_DIAGNOSTICS] = on_diagnostics
        self.questions, self.answer = [], answer

        @client.feature(types.WINDOW_SHOW_MESSAGE_REQUEST)
        def on_question(params):
            self.questions.append(params.message)
            return next((each for each in params.actions if each.title == self.answer), None)

        self.kernels_changed = asyncio.Event()
        client.feature("warpgauge/kernelsChanged")(lambda params: self.kernels_changed.set())
        for method in (types.WORKSPACE_INLAY_HINT_REFRESH, types.WORKSPACE_CODE_LENS_REFRESH):
            client.feature(method)(lambda params: None)
        await client.start_io(python, "-m", "warpgauge", "server", env={**os.environ, **(env or {})})
        if python == sys.executable:  # a test that looks at the process belongs in conftest.UNFORKED
            self.process = client._server
        capabilities = client_capabilities("visual-studio-code")
        capabilities.general.position_encodings = [encoding]
        capabilities.workspace.inlay_hint = types.InlayHintWorkspaceClientCapabilities(refresh_support=True)
        capabilities.experimental = {"warpgauge": experimental} if experimental is not None else None
        await client.initialize_session(
            types.InitializeParams(
                capabilities=capabilities,
                workspace_folders=[
                    types.WorkspaceFolder(Path(each).as_uri(), "folder") for each in folders or [root]
                ],
                initialization_options={"arch": "sm_90", "verify": False} if options is None else options,
            )
        )
        return self

    async def stop(self):
        if self.client._server.returncode is None:
            await self.client.shutdown_session()
        await self.client.stop()

    def open(self, path, text=None):
        """Takes a path or a URI, and returns the URI."""
        uri = path if isinstance(path, str) else path.as_uri()
        self.texts[uri] = path.read_bytes().decode(errors="replace") if text is None else text
        self.versions[uri] = 1
        self.status.pop(uri, None)
        item = types.TextDocumentItem(uri, "cuda-cpp", 1, self.texts[uri])
        self.client.text_document_did_open(types.DidOpenTextDocumentParams(item))
        return uri

    def change(self, uri, text):
        self.texts[uri] = text
        self.versions[uri] += 1
        document = types.VersionedTextDocumentIdentifier(version=self.versions[uri], uri=uri)
        change = types.TextDocumentContentChangeWholeDocument(text)
        self.client.text_document_did_change(types.DidChangeTextDocumentParams(document, [change]))

    def save(self, path, text=None):
        uri = path.as_uri()
        if text is not None:
            self.change(uri, text)
        path.write_bytes(self.texts[uri].encode())
        self.client.text_document_did_save(types.DidSaveTextDocumentParams(types.TextDocumentIdentifier(uri)))

    def close(self, uri):
        self.client.text_document_did_close(
            types.DidCloseTextDocumentParams(types.TextDocumentIdentifier(uri))
        )

    def configure(self, **options):
        params = types.DidChangeConfigurationParams({"warpgauge": options})
        self.client.workspace_did_change_configuration(params)

    async def until(self, condition):
        """`condition` is a coroutine function, asked again after each status."""
        async with asyncio.timeout(PATIENCE_S):
            while True:
                self.changed.clear()
                if result := await condition():
                    return result
                await self.changed.wait()

    async def idle(self, uri):
        async def is_idle():
            await self.hints(uri)  # its answer comes after the server has read all that we sent
            status = self.status.get(uri)
            return status if status and status.idle and status.version == self.versions[uri] else None

        return await self.until(is_idle)

    async def raw_hints(self, uri):
        whole = types.Range(types.Position(0, 0), types.Position(10**6, 0))
        params = types.InlayHintParams(text_document=types.TextDocumentIdentifier(uri), range=whole)
        return await self.client.text_document_inlay_hint_async(params)

    async def hints(self, uri):
        """Labels by line, from 1."""
        return {hint.position.line + 1: hint.label for hint in await self.raw_hints(uri)}

    async def settled_hints(self, uri):
        await self.idle(uri)
        return await self.hints(uri)

    async def hover(self, uri, line, character=0):
        params = types.HoverParams(types.TextDocumentIdentifier(uri), types.Position(line - 1, character))
        answer = await self.client.text_document_hover_async(params)
        return answer and answer.contents.value

    async def actions(self, uri, line, words="", trigger=types.CodeActionTriggerKind.Automatic):
        place = types.Position(line - 1, 0)
        context = types.CodeActionContext([], trigger_kind=trigger)
        params = types.CodeActionParams(types.TextDocumentIdentifier(uri), types.Range(place, place), context)
        found = await self.client.text_document_code_action_async(params)
        return [action for action in found if words in action.title]

    def apply(self, workspace_edit):
        """To open documents whose text is ASCII."""
        for uri, edits in workspace_edit.changes.items():
            text = self.texts[uri]
            starts = [0, *accumulate(len(line) + 1 for line in text.split("\n"))]
            for edit in sorted(edits, key=lambda edit: edit.range.start, reverse=True):
                start, end = (starts[at.line] + at.character for at in (edit.range.start, edit.range.end))
                text = text[:start] + edit.new_text + text[end:]
            self.change(uri, text)

    def diagnostics(self, uri):
        return list(self.client.diagnostics.get(uri, ()))

    def codes(self, uri):
        return [(each.code, each.range.start.line + 1) for each in self.diagnostics(uri)]

    async def command(self, name, **argument):
        params = types.ExecuteCommandParams(command=f"warpgauge.{name}", arguments=[argument])
        return await self.client.workspace_execute_command_async(params)
