"""A template without an instance has the hints, lenses and commands of a kernel, and no findings."""

from lsprotocol import types

from programs import SCALE, wheel, write
from projects import commit

SHOWN = wheel("", "// warpgauge: show(N = {-1, 24, 72})\n") + SCALE


async def test_the_commands_work_on_the_most_demanding_instance(editor, tmp_path):
    commit(tmp_path, {"k.cu": SHOWN})
    await editor.idle(uri := editor.open(tmp_path / "k.cu"))
    params = types.CodeLensParams(types.TextDocumentIdentifier(uri))
    lenses = await editor.client.text_document_code_lens_async(params)
    assert [each.command.title for each in lenses if each.range.start.line == 2] == ["Tune", "SASS"]
    for name, options, words in (
        ("sass", {}, "FFMA"),
        ("sass", {"ptx": True}, "fma.rn"),
        ("sass", {"against": "HEAD"}, "The code is the same"),
        ("registers", {}, "live"),
    ):
        page = await editor.command(name, uri=uri, line=4, **options)
        assert "wheel<72>" in page["title"] and words in page["text"]
    editor.change(uri, "\n\n" + SHOWN)
    again = await editor.command("registers", **page["refresh"]["argument"])
    assert "wheel<72>" in again["title"]


async def test_a_cap_is_measured_and_applied(editor, tmp_path):
    uri = editor.open(write(tmp_path, {"k.cu": wheel(" = 32")}))
    assert "% @" in (before := (await editor.settled_hints(uri))[2])
    assert "__maxnreg__(32)" in (await editor.command("tune", uri=uri, line=1))["text"]
    [action] = await editor.actions(uri, 2, "__maxnreg__(32)")
    editor.apply(action.edit)
    after = (await editor.settled_hints(uri))[2]
    assert after.startswith("32 regs · spill") and after != before
    assert editor.codes(uri) == []


async def test_an_ignore_comment_takes_away_an_access_hint(editor, tmp_path):
    text = "template <int N = 64>\n__global__ void k(float *out) {\n    out[threadIdx.x * N] = 0;\n}\n"
    uri = editor.open(write(tmp_path, {"k.cu": text}))
    assert (await editor.settled_hints(uri))[3].startswith("store 8× sectors")
    assert "k<64>" in await editor.hover(uri, 3)
    assert editor.codes(uri) == []
    editor.change(uri, text.replace("= 0;", "= 0;  // warpgauge: ignore"))
    assert 3 not in await editor.settled_hints(uri)
