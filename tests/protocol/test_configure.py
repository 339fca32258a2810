import asyncio
import tomllib

import pytest
from lsprotocol import types
from pygls.exceptions import JsonRpcException
from pytest_lsp import client_capabilities

from builds_asked import KERNEL, KERNEL_LINE, MAKEFILE
from editor import PATIENCE_S
from programs import write
from projects import SIZED
from warpgauge.model import Consent, Snapshot
from warpgauge.project.flags.resolve import flags_for
from warpgauge.project.project import Project

ASKING = {"arch": "sm_90", "verify": False, "changes": False}
TRUSTED = {**ASKING, "trusted": True}
# Only running it tells the size.
OPAQUE = "CELLS := $(shell sh size.sh)\n" + MAKEFILE


@pytest.fixture
def source(tmp_path):
    return write(tmp_path, {"k.cu": KERNEL, "Makefile": OPAQUE, "size.sh": "echo 64"})


def is_stored(source):
    return flags_for(Project(Snapshot(str(source), consent=Consent.NONE)), str(source)).is_the_builds


async def hint(editor, uri):
    return (await editor.settled_hints(uri))[KERNEL_LINE]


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


async def test_a_trusted_workspace_is_asked_by_itself_and_again_after_a_change(start, source):
    editor = await start(options=TRUSTED)
    uri = editor.open(source)
    assert (await hint(editor, uri)).startswith("72 regs")
    assert "approx" not in await hint(editor, uri) and not editor.questions
    assert not await actions(editor, uri, "build")
    write(source.parent, {"size.sh": "echo 96"})
    await hover_says(editor, uri, "104")


async def test_no_error_comes_from_guessed_flags_while_the_build_is_asked(start, source):
    write(source.parent, {"k.cu": SIZED, "size.sh": "sleep 3; echo 64"})
    editor = await start(options=TRUSTED)
    await editor.idle(editor.open(source))
    assert not [codes for _, codes in editor.published if "compile-error" in codes]


async def test_the_question_is_put_once_and_allows_only_the_sandbox(start, source):
    write(source.parent, {"Makefile": OPAQUE.replace("nvcc", "nvcc -Xcompiler -B./tools")})
    editor = await start(options=ASKING, answer="Allow")
    await hover_says(editor, editor.open(source), "Dropped, as the project is not trusted")
    assert len(editor.questions) == 1
    write(source.parent, {"size.sh": "echo 96"})
    restarted = await start(options=ASKING)
    assert (await hint(restarted, restarted.open(source))).startswith("104 regs") and not restarted.questions


@pytest.mark.parametrize("answer", ["No", None])
async def test_without_consent_figures_are_marked_and_one_action_is_offered(start, source, answer):
    write(source.parent, {"warpgauge.toml": "trusted = true\nflags = []"})
    editor = await start(options=ASKING, answer=answer)
    uri = editor.open(source)
    assert "approx" in await hint(editor, uri)
    editor.change(uri, KERNEL + "\n")
    [action] = [*await actions(editor, uri, "Ask the build"), *await actions(editor, uri, "Draft")]
    assert "warpgauge.configure" in str(action.command) and len(editor.questions) == 1
    with pytest.raises(JsonRpcException, match="needs your consent"):
        await editor.command("configure", uri=uri)
    assert not is_stored(source)
    restarted = await start(options=ASKING, answer=answer)
    await restarted.idle(restarted.open(source))
    assert len(restarted.questions) == (answer is None)
    editor.answer = "Allow"
    assert "1 CUDA file: k.cu" in (await editor.command("configure", uri=uri))["text"]
    assert (await hint(editor, uri)).startswith("72 regs")


async def test_restricted_mode_puts_no_question_and_runs_nothing(start, source):
    editor = await start(options={**ASKING, "trusted": False}, answer="Allow")
    uri = editor.open(source)
    assert not await actions(editor, uri, "Ask the build")
    with pytest.raises(JsonRpcException, match="trusted workspace"):
        await editor.command("configure", uri=uri)
    assert not editor.questions and not is_stored(source)


async def test_options_from_the_editor_are_remembered_and_forgotten(start, source):
    editor = await start(options=TRUSTED)
    await editor.idle(uri := editor.open(source))
    await editor.command("configure", uri=uri, args=["CELLS=96"])
    assert "CELLS=96" in (await editor.command("configure", uri=uri))["text"]
    assert (await hint(editor, uri)).startswith("104 regs")
    await editor.command("configure", uri=uri, forget=True)
    assert (await hint(editor, uri)).startswith("72 regs")


async def test_a_run_in_a_terminal_reaches_the_editor(editor, source, run):
    await editor.idle(uri := editor.open(source))
    run("configure")
    await hover_says(editor, uri, "flags from warpgauge configure")


async def test_marked_figures_show_meanwhile_and_cancelling_stores_nothing(start, source):
    write(source.parent, {"size.sh": "sleep 200"})
    editor = await start(options=TRUSTED)
    await hover_says(editor, uri := editor.open(source), "has not been asked")

    def tokens():
        reports = editor.client.progress_reports.items()
        return [token for token, each in reports if each and each[0].title == "Asking the build"]

    async with asyncio.timeout(PATIENCE_S / 2):
        while not tokens():
            await asyncio.sleep(0.05)
        editor.client.window_work_done_progress_cancel(types.WorkDoneProgressCancelParams(tokens()[0]))
        editor.change(uri, KERNEL + "\n")
        assert await actions(editor, uri, "Ask the build")
    assert not is_stored(source)


async def test_the_draft_holds_relative_paths_and_never_overwrites(editor, source):
    write(source.parent, {"k.cu": KERNEL + '#include "own.h"\n', "inc/own.h": ""})
    (source.parent / "Makefile").rename(source.parent / "build.sh")
    edits = []

    @editor.client.feature(types.WORKSPACE_APPLY_EDIT)
    def apply(params):
        edits.append(params.edit)
        return types.ApplyWorkspaceEditResult(applied=True)

    uri = editor.open(source)
    assert await actions(editor, uri, "Draft")
    await editor.command("draftSettings", uri=uri)
    creation, filling = edits[0].document_changes
    assert (creation.uri, creation.options) == ((source.parent / "warpgauge.toml").as_uri(), None)
    assert tomllib.loads(filling.edits[0].new_text) == {"build_scripts": False, "flags": ["-Iinc"]}
    write(source.parent, {"warpgauge.toml": ""})
    assert not await actions(editor, uri, "Draft")
    with pytest.raises(JsonRpcException, match="exists already"):
        await editor.command("draftSettings", uri=uri)


async def test_the_server_writes_the_draft_for_a_client_that_cannot(start, source, monkeypatch):
    capabilities = client_capabilities("visual-studio-code")
    capabilities.workspace.workspace_edit = None
    monkeypatch.setattr("editor.client_capabilities", lambda name: capabilities)
    (source.parent / "Makefile").rename(source.parent / "build.sh")
    editor = await start(options={**TRUSTED, "flags": ["-ccbin=gcc"]})
    [action] = await actions(editor, uri := editor.open(source), "Draft")
    assert "warpgauge.draftSettings" in str(action.command)
    await editor.command("draftSettings", uri=uri)
    assert "-ccbin=gcc" in tomllib.loads((source.parent / "warpgauge.toml").read_text())["flags"]


async def test_the_nearest_makefile_answers_until_the_slow_one_above_it_has(start, tmp_path):
    outer = "export CELLS = 64\na:\n\tsleep 17\n\t$(MAKE) -C sub\n"
    source = write(tmp_path, {"sub/k.cu": KERNEL, "sub/Makefile": MAKEFILE, "Makefile": outer})
    editor = await start(options=TRUSTED)
    await hover_says(editor, uri := editor.open(source), "was stopped after 15 s")
    assert (await hint(editor, uri)).startswith("72 regs") and "approx" not in await hint(editor, uri)
