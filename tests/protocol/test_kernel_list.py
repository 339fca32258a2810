"""The list of kernels agrees with the hints, and follows the files."""

import asyncio
import shutil

from editor import PATIENCE_S
from programs import SCALE, ring, table, write


def places(listing):
    return sorted(row["uri"].split("/project/")[1] for row in [*listing["kernels"], *listing["failures"]])


async def follow(editor, scope, change, expected):
    """Asks again only when the server says so, as a client does."""
    editor.kernels_changed.clear()
    await editor.command("watchKernels", scope=scope)
    change()
    async with asyncio.timeout(PATIENCE_S):
        while True:
            await editor.kernels_changed.wait()
            editor.kernels_changed.clear()
            if places(listing := await editor.command("watchKernels", scope=scope)) == expected:
                return listing


async def test_the_list_follows_files_that_are_moved_deleted_and_made(start, tmp_path):
    root = tmp_path / "project"
    opened = write(root, {"open.cu": SCALE, "a/b.cu": ring(), "c.cu": SCALE})
    editor = await start(root=root)
    await editor.idle(editor.open(opened))
    for change, expected in (
        (lambda: (root / "a").rename(root / "z"), ["c.cu", "open.cu", "z/b.cu"]),
        (lambda: opened.rename(root / "moved.cu"), ["c.cu", "moved.cu", "z/b.cu"]),
        (lambda: shutil.rmtree(root / "z"), ["c.cu", "moved.cu"]),
        (lambda: write(root, {"c.cu": SCALE + ring()}), ["c.cu", "c.cu", "moved.cu"]),
    ):
        await follow(editor, "workspace", change, expected)
    await follow(editor, "open", lambda: write(root, {"open.cu": SCALE}), ["open.cu"])
    await follow(editor, "open", opened.unlink, [])

    await editor.idle(editor.open(root / "unwritten.cu", SCALE))
    assert places(await editor.command("watchKernels", scope="open")) == ["unwritten.cu"]


async def test_a_scan_gives_each_kernel_the_label_of_its_hint(editor, tmp_path):
    def launching(size):
        return f'#include "k.cuh"\nvoid run(float* p) {{ scale<<<1, {size}>>>(p, 2); }}\n'

    own = table() + "void run(float* p, int* q) { table<<<1, 96>>>(p, q); }\n"
    write(tmp_path, {"own.cu": own, "k.cuh": SCALE, "a.cu": launching(32), "b.cu": launching(64)})
    rows = {row["name"]: row for row in await editor.command("listKernels", scope="workspace")}
    assert (rows["table"]["block"], rows["table"]["local_bytes"]) == (96, 800)
    assert rows["table"]["notes"] == ["local 800 B"] and rows["table"]["figures"].endswith("@96")
    assert rows["scale"]["block"] in (32, 64)
    for row in rows.values():
        uri = editor.open(tmp_path / row["uri"].rsplit("/")[-1])
        assert (await editor.settled_hints(uri))[row["line"] + 1] == row["label"]


async def test_files_that_fail_are_listed_with_the_reason_until_they_are_mended(start, tmp_path):
    root = tmp_path / "project"
    files = {
        "deep/own.cu": "\n__global__ void k() { missing; }\n",
        "includer.cu": '#include "bad.cuh"\n' + SCALE,
        "bad.cuh": "__device__ int f() { return absent; }\n",
        "wide.cu": SCALE.encode("utf-16"),
    }
    own = write(root, files)
    editor = await start(root=root)
    first, second, third = (await editor.command("watchKernels"))["failures"]
    assert (first["name"], first["line"]) == ("deep/own.cu", 1) and "missing" in first["reason"]
    assert second["name"] == "includer.cu" and "bad.cuh" in second["reason"] and "absent" in second["reason"]
    assert "UTF-16" in third["reason"]

    await editor.idle(editor.open(own))
    [failure] = (await editor.command("watchKernels", scope="open"))["failures"]
    assert "missing" in failure["reason"]

    def mend():
        write(root, {"bad.cuh": ring()})

    listing = await follow(editor, "workspace", mend, ["bad.cuh", "deep/own.cu", "includer.cu", "wide.cu"])
    assert [each["name"] for each in listing["failures"]] == ["deep/own.cu", "wide.cu"]
    assert editor.client.messages == []
