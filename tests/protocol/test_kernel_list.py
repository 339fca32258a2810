"""The list of kernels agrees with the hints, and follows the files."""

import asyncio
import shutil

import pytest
from lsprotocol import types
from pygls.exceptions import JsonRpcException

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


async def test_a_header_that_nothing_includes_is_listed_once_it_has_a_kernel(start, tmp_path):
    root = tmp_path / "project"
    files = {
        "a.cu": SCALE,
        "loose.cuh": table(),
        "later.h": "",
        "macro.h": "#define KERNEL __global__\nnot even C++\n",
        "library.cuh": "template <class T> __global__ void unused(T* p) { needs_another_header; }\n",
    }
    write(root, files)
    editor = await start(root=root)
    assert places(await editor.command("watchKernels")) == ["a.cu", "loose.cuh"]
    await follow(
        editor, "workspace", lambda: write(root, {"later.h": ring()}), ["a.cu", "later.h", "loose.cuh"]
    )


async def test_the_rows_follow_an_unsaved_header_and_a_broken_includer(editor, tmp_path):
    source = write(tmp_path, {"a.cu": '#include "k.cuh"\n', "k.cuh": ring()})

    async def figures(scope):
        [row] = (await editor.command("watchKernels", scope=scope))["kernels"]
        return row["figures"]

    await editor.idle(uri := editor.open(source))
    editor.change(uri, '#include "k.cuh"\n__global__ void k() { missing; }\n')
    await editor.idle(uri)
    assert (await figures("workspace")).endswith("stale")
    editor.close(uri)

    await editor.idle(uri := editor.open(tmp_path / "k.cuh"))
    assert "spill" not in await figures("workspace")
    editor.kernels_changed.clear()
    editor.change(uri, ring(attribute="__maxnreg__(24)"))
    await editor.idle(uri)
    await asyncio.wait_for(editor.kernels_changed.wait(), PATIENCE_S)
    assert "spill" in await figures("workspace")


async def test_a_large_scan_asks_first_and_stops_when_its_request_is_cancelled(start, tmp_path):
    root, count = tmp_path / "project", 60
    write(root, {f"k{n}.cu": f"__global__ void k{n}(int* p) {{ *p = {n}; }}\n" for n in range(count)})
    editor = await start(root=root)

    async def files_left():
        editor.answer = "Cancel"
        with pytest.raises(JsonRpcException, match="cancel"):
            await editor.command("watchKernels")
        return int(editor.questions.pop().split()[2])

    assert await files_left() == count
    editor.answer, protocol = "Compile", editor.client.protocol
    params = types.ExecuteCommandParams("warpgauge.watchKernels", [{}])
    scan = asyncio.wrap_future(protocol.send_request(types.WORKSPACE_EXECUTE_COMMAND, params, msg_id="scan"))
    async with asyncio.timeout(PATIENCE_S):
        while not any(f"/{count}" in str(each) for each in editor.client.progress_reports.values()):
            await asyncio.sleep(0.05)
    protocol.notify(types.CANCEL_REQUEST, types.CancelParams("scan"))
    with pytest.raises(JsonRpcException, match="cancel"):
        await scan
    # Scans take turns, so one that went on would leave nothing to ask about.
    assert 20 < await files_left() < count
