"""What users see in the editor when there is no GPU."""

import pytest
from lsprotocol import types
from pygls.exceptions import JsonRpcException

from command_line import HIDDEN
from programs import SCALE, write


async def test_the_server_says_nothing_until_asked(start, tmp_path):
    editor = await start(
        env=HIDDEN, options={"arch": "sm_90", "changes": False}, experimental={"pages": True}
    )
    uri = editor.open(file := write(tmp_path, {"k.cu": SCALE}))
    editor.save(file)
    assert "✓" not in (await editor.settled_hints(uri))[1]
    assert "verified" not in await editor.hover(uri, 1)
    lenses = await editor.client.text_document_code_lens_async(
        types.CodeLensParams(types.TextDocumentIdentifier(uri))
    )
    assert not {"warpgauge.verify", "warpgauge.bench"} & {lens.command.command for lens in lenses}
    assert (editor.codes(uri), editor.client.messages) == ([], [])
    with pytest.raises(JsonRpcException, match="GPU"):
        await editor.command("verify", uri=uri)


async def test_the_code_action_writes_a_comment_that_fits_the_kernel(start, tmp_path):
    editor = await start(
        env=HIDDEN, options={"arch": "sm_90", "changes": False}, experimental={"pages": True}
    )
    source = (
        "template <typename T>\n__global__ void axpy(int n, T a, const T* x) {}\n"
        "template __global__ void axpy(int, double, const double*);\n"
    )
    await editor.idle(uri := editor.open(write(tmp_path, {"k.cu": source})))

    async def actions(line):
        place = types.Range(types.Position(line, 0), types.Position(line, 0))
        params = types.CodeActionParams(types.TextDocumentIdentifier(uri), place, types.CodeActionContext([]))
        return [
            a for a in await editor.client.text_document_code_action_async(params) if "benchmark" in a.title
        ]

    (edit,) = (await actions(1))[0].edit.changes[uri]
    assert edit.range.start.line == 0
    assert edit.new_text == "// warpgauge: bench(n = 1 << 22, a = 1.0, x = double[n] random) threads(n)\n"
    editor.change(uri, edit.new_text + source)
    assert await actions(2) == []


@pytest.mark.parametrize("source", [SCALE, "__global__ void k() { broken; }"], ids=["no arguments", "broken"])
async def test_the_missing_gpu_comes_before_any_other_complaint(start, tmp_path, cli, source):
    editor = await start(env=HIDDEN)
    uri = editor.open(file := write(tmp_path, {"k.cu": source}))
    for name in ("bench", "verify"):
        with pytest.raises(JsonRpcException, match=r"no NVIDIA GPU|hides every GPU"):
            await editor.command(name, uri=uri, line=0)
    assert "GPU" in cli("bench", file, "--kernel", "scale", **HIDDEN).stderr
