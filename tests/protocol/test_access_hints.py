import base64
import re
from xml.etree import ElementTree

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


async def test_the_hover_draws_each_lane(start, tmp_path):
    editor = await start(options=QUIET)
    await editor.idle(uri := editor.open(write(tmp_path, {"k.cu": TEXT})))
    hover = " ".join((await editor.hover(uri, 6)).split())
    for words in (
        "a stride of 16,384 bytes",
        "sector 0 1 2 3",
        "32 wavefronts where 1 would do",
        "block 32×32",
    ):
        assert words in hover
    assert re.search(r"bank (\d+)( \1){15} lane", hover)

    drawing = await start(options=QUIET, experimental={"images": True})
    await drawing.idle(uri := drawing.open(tmp_path / "k.cu"))
    images = re.findall(r"base64,([^)]+)", await drawing.hover(uri, 6))
    assert [len(ElementTree.fromstring(base64.b64decode(each)).findall("{*}rect")) for each in images] == [
        32,
        32,
    ]


def test_the_table_in_the_terminal(run, tmp_path):
    write(tmp_path, {"k.cu": TEXT})
    assert "Accesses of" not in run("check", "k.cu", "--arch", "sm_86").stdout
    table = run("check", "k.cu", "--arch", "sm_86", "--accesses").stdout
    assert re.search(r"6 +global store +4 +8× sectors", table)
    assert "measured on sm_90 alone" in table
