import asyncio
import tomllib

import pytest
from lsprotocol import types
from pygls.exceptions import JsonRpcException
from pytest_lsp import client_capabilities

from builds_asked import KERNEL, KERNEL_LINE, MAKEFILE, flags_of
from editor import PATIENCE_S
from programs import write
from warpgauge.model import FlagOrigin

TRUSTED = {"arch": "sm_90", "verify": False, "changes": False, "trusted": True}
# Only running it tells the size.
OPAQUE = "CELLS := $(shell sh size.sh)\n" + MAKEFILE


@pytest.fixture
def source(tmp_path):
    return write(tmp_path, {"k.cu": KERNEL, "Makefile": OPAQUE, "size.sh": "echo 60"})


async def actions(editor, uri, words):
    await editor.idle(uri)
    place = types.Position(KERNEL_LINE - 1, 0)
    params = types.CodeActionParams(
        types.TextDocumentIdentifier(uri), types.Range(place, place), types.CodeActionContext([])
    )
    return [
        each for each in await editor.client.text_document_code_action_async(params) if words in each.title
    ]


async def hover_says(editor, uri, words):
    async def says():
        return words in (await editor.hover(uri, KERNEL_LINE) or "")

    await editor.until(says)


async def test_the_action_makes_the_figures_exact_until_the_script_changes(start, source):
    editor = await start(options=TRUSTED)
    uri = editor.open(source)
    [action] = await actions(editor, uri, "Ask the build")
    before = await editor.hints(uri)
    assert "warpgauge.configure" in str(action.command) and uri in str(action.command)
    page = await editor.command("configure", uri=uri)
    assert "1 CUDA file: k.cu" in page["text"]
    assert "make -n" in editor.client.messages[0].message
    await hover_says(editor, uri, "flags from warpgauge configure")
    assert await editor.settled_hints(uri) != before
    assert not await actions(editor, uri, "Ask the build")
    (source.parent / "Makefile").write_text(MAKEFILE)
    await hover_says(editor, uri, "Makefile has changed since")
    assert await actions(editor, uri, "Ask the build")
    await editor.command("configure", uri=uri, forget=True)
    assert FlagOrigin.CONFIGURED not in flags_of(source).origins


async def test_a_run_in_a_terminal_reaches_the_editor(editor, source, run):
    await editor.idle(uri := editor.open(source))
    run("configure")
    await hover_says(editor, uri, "flags from warpgauge configure")


async def test_nothing_runs_without_trust(editor, source, tmp_path_factory):
    sign = tmp_path_factory.mktemp("outside") / "ran"
    write(source.parent, {"size.sh": f"touch {sign}", "warpgauge.toml": "trusted = true"})
    with pytest.raises(JsonRpcException, match="trusted workspace"):
        await editor.command("configure", uri=editor.open(source))
    assert not sign.exists()


async def test_cancelling_ends_the_build_and_stores_nothing(start, source, tmp_path_factory):
    beat = tmp_path_factory.mktemp("outside") / "pid"
    write(source.parent, {"size.sh": f"echo $$ > {beat}.new; mv {beat}.new {beat}; exec sleep 200"})
    editor = await start(options=TRUSTED)
    await editor.idle(uri := editor.open(source))
    asking = asyncio.ensure_future(editor.command("configure", uri=uri))

    def tokens():
        reports = editor.client.progress_reports.items()
        return [token for token, each in reports if each and each[0].title == "Asking the build"]

    async with asyncio.timeout(PATIENCE_S / 2):
        while not (beat.exists() and tokens()):
            await asyncio.sleep(0.05)
        editor.client.window_work_done_progress_cancel(types.WorkDoneProgressCancelParams(tokens()[0]))
        with pytest.raises(JsonRpcException, match="cancelled"):
            await asking
    assert FlagOrigin.CONFIGURED not in flags_of(source).origins


async def test_the_draft_holds_relative_paths_and_never_overwrites(editor, source):
    write(source.parent, {"k.cu": KERNEL + '#include "own.h"\n', "inc/own.h": ""})
    write(source.parent, {"Makefile": OPAQUE.replace("nvcc", "nvcc -Iinc -DPAIR=1")})
    [action] = await actions(editor, uri := editor.open(source), "Draft")
    creation, filling = action.edit.document_changes
    assert (creation.uri, creation.options) == ((source.parent / "warpgauge.toml").as_uri(), None)
    assert {"-Iinc", "-DPAIR=1"} <= set(tomllib.loads(filling.edits[0].new_text)["flags"])
    write(source.parent, {"warpgauge.toml": ""})
    assert not await actions(editor, uri, "Draft")
    with pytest.raises(JsonRpcException, match="exists already"):
        await editor.command("draftSettings", uri=uri)


async def test_the_server_writes_the_draft_for_a_client_that_cannot(start, source, monkeypatch):
    capabilities = client_capabilities("visual-studio-code")
    capabilities.workspace.workspace_edit = None
    monkeypatch.setattr("editor.client_capabilities", lambda name: capabilities)
    editor = await start(options={**TRUSTED, "flags": ["-ccbin=gcc"]})
    [action] = await actions(editor, uri := editor.open(source), "Draft")
    assert "warpgauge.draftSettings" in str(action.command)
    await editor.command("draftSettings", uri=uri)
    assert "-ccbin=gcc" in tomllib.loads((source.parent / "warpgauge.toml").read_text())["flags"]
