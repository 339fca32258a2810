import re

from markers import CASES
from programs import write

QUIET = {"arch": "sm_90", "verify": False, "changes": False}
TEXT = (CASES / "accesses_on_screen" / "transpose.cu").read_text()
COSTLY = "load 32-way conflict · store 8× sectors"


async def in_the_kernel(editor, uri):
    hints = await editor.settled_hints(uri)
    return {line: label for line, label in hints.items() if "regs" not in label and "/SM" not in label}


async def test_hints_follow_edits_and_the_setting(start, tmp_path):
    editor = await start(options=QUIET)
    uri = editor.open(write(tmp_path, {"k.cu": TEXT}))
    assert await in_the_kernel(editor, uri) == {6: COSTLY}
    editor.published.clear()
    editor.change(uri, "\n" + TEXT)
    assert (await editor.hints(uri))[7] == f"{COSTLY} …"
    await editor.idle(uri)
    assert all("bank-conflict" in codes for _, codes in editor.published)
    editor.change(uri, TEXT.replace("[32][32]", "[32][33]"))
    assert await in_the_kernel(editor, uri) == {6: "store 8× sectors"}
    editor.change(uri, TEXT.replace("[threadIdx.y];", "[threadIdx.y];  // warpgauge: ignore[bank-conflict]"))
    assert await in_the_kernel(editor, uri) == {6: "store 8× sectors"}
    editor.configure(**QUIET, access_hints="all")
    every = await in_the_kernel(editor, uri)
    assert (every[4], every[7]) == ("load 1× sectors · store no conflict", "load 1× sectors · store ?")
    editor.configure(**QUIET, access_hints="none")
    assert await in_the_kernel(editor, uri) == {}
    assert "unknown, because its address depends on data" in await editor.hover(uri, 7)


async def test_the_hover_is_of_the_access_under_the_pointer(start, tmp_path):
    text = TEXT.replace("    out[x", "    /* ééé 😀😀😀😀 */ out[x")
    editor = await start(options=QUIET, encoding="utf-8")
    await editor.idle(uri := editor.open(write(tmp_path, {"k.cu": text})))
    line = text.split("\n")[5].encode()
    store = await editor.hover(uri, 6, line.index(b"y] ="))
    load = await editor.hover(uri, 6, line.index(b"threadIdx.y"))
    assert "a stride of 16,384 bytes" in store and "sector 0" in store and "bank 0" not in store
    assert "Also here  shared load, 32-way conflict" in store
    assert "32 wavefronts where 1 would do" in load and "bank 0" in load and "sector 0" not in load
    assert store.count("block 32×32") == load.count("block 32×32") == 1
    [hint] = [each for each in await editor.raw_hints(uri) if each.label == COSTLY]
    assert hint.tooltip is None
    both = (await editor.client.inlay_hint_resolve_async(hint)).tooltip.value
    assert "bank 0" in both and "sector 0" in both


async def test_a_line_of_two_kernels_is_shown_for_one(start, tmp_path):
    text = """__device__ void copy(float *out, const float *in, int to, int from) {
    out[threadIdx.x * to] = in[threadIdx.x * from];
}
__global__ void gather(float *out, const float *in) { copy(out, in, 1, 64); }
__global__ void scatter(float *out, const float *in) { copy(out, in, 4, 1); }
"""
    editor = await start(options=QUIET)
    await editor.idle(uri := editor.open(write(tmp_path, {"k.cu": text})))
    hover = await editor.hover(uri, 2)
    assert re.findall(r"^global \w+ · \w+", hover, re.M) == ["global load · gather"]
    assert "global store, 4× sectors in scatter" in hover


def test_the_table_in_the_terminal(run, tmp_path):
    write(tmp_path, {"k.cu": TEXT})
    assert "Accesses of" not in run("check", "k.cu", "--arch", "sm_86").stdout
    table = run("check", "k.cu", "--arch", "sm_86", "--accesses").stdout
    assert re.search(r"6 +global store +4 +8× sectors", table)
    assert "measured on sm_90 alone" in table
