import os

import pytest

from programs import SCALE, ring, write

SPILLING = '#include "size.h"\n' + ring(cells="CELLS", attribute="__launch_bounds__(1024, 2)")
SIZE = {"size.h": "#define CELLS 40\n"}
VARIANTS = {
    "crlf.cu": SPILLING.replace("\n", "\r\n").encode(),
    "cr.cu": SPILLING.replace("\n", "\r").encode(),
    "mark.cu": b"\xef\xbb\xbf" + SPILLING.encode(),
    "latin1.cu": SPILLING.replace("{\n", "{ // café\n").encode("latin-1"),
    "feeds.cu": SPILLING.replace('h"\n', 'h" \f /* \u2028 \x85 */\n').replace("    ", "\t").encode(),
    "no_newline.cu": SPILLING.rstrip().encode(),
    "UPPER.CU": SPILLING.encode(),
    "renumbered.cu": SPILLING.replace('#include "size.h"', '#line 90 "other.y"')
    .replace("CELLS", "40")
    .encode(),
    "-dash.cu": SPILLING.encode(),
    "a b, c/é 日本/k.cu": SPILLING.encode(),
    'it\'s "q" $HOME `id` %41 #?(1)\\x/k;.cu': SPILLING.encode(),
}


async def test_each_gives_the_clean_files_result(editor, tmp_path):
    clean = editor.open(write(tmp_path, {"clean.cu": SPILLING, **SIZE}))
    expected = await editor.settled_hints(clean), editor.codes(clean)
    assert expected[1] == [("register-spill", 2)]
    editor.close(clean)
    for name, content in VARIANTS.items():
        path = write(tmp_path, {name: content})
        write(path.parent, SIZE)
        uri = editor.open(path)
        assert (await editor.settled_hints(uri), editor.codes(uri)) == expected, name
        editor.close(uri)


@pytest.mark.parametrize(("encoding", "units"), [("utf-8", 4), ("utf-16", 2), ("utf-32", 1)])
async def test_positions_after_an_emoji(start, tmp_path, encoding, units):
    editor = await start(encoding=encoding)
    source = "/*🙂*/" + ring(attribute="__maxnreg__(24)")
    await editor.idle(uri := editor.open(write(tmp_path, {"k.cu": source})))
    [hint], [spill] = await editor.raw_hints(uri), editor.diagnostics(uri)
    assert hint.position.character == source.index("\n") - 1 + units
    assert spill.range.start.character == source.index("ring") - 1 + units


async def test_places_where_files_live(start, tmp_path):
    first, second = tmp_path / "one", tmp_path / "two"
    for folder, cells in ((first, 8), (second, 72)):
        write(folder, {"k.cu": ring(cells="CELLS"), "warpgauge.toml": f'flags = ["-DCELLS={cells}"]'})
    (tmp_path / "link").symlink_to(second)
    (second / "alias.cu").symlink_to(first / "k.cu")
    outside = write(tmp_path, {"outside/k.cu": ring(cells=72)})
    outside.parent.chmod(0o555)
    editor = await start(folders=[first, second])
    uris = [
        editor.open(path) for path in (second / "k.cu", tmp_path / "link/k.cu", second / "alias.cu", outside)
    ]
    for uri in (*uris, editor.open("untitled:Untitled-1", ring(cells=72))):
        assert (await editor.settled_hints(uri))[1].startswith("80 regs"), uri
    assert (await editor.settled_hints(editor.open(first / "k.cu")))[1].startswith("16 regs")
    assert os.listdir(outside.parent) == ["k.cu"]


async def test_a_file_deleted_or_renamed_while_open(editor, tmp_path):
    path = write(tmp_path, {"gone/k.cu": SCALE})
    await editor.idle(uri := editor.open(path))
    path.rename(tmp_path / "new.cu")
    path.parent.rmdir()
    editor.change(uri, SCALE + ring(cells=72))
    assert (await editor.settled_hints(uri))[4].startswith("80 regs")
    editor.close(uri)
    assert list(await editor.settled_hints(editor.open(tmp_path / "new.cu"))) == [1]
    assert await editor.hints(uri) == {}
