import base64
import re
from xml.etree import ElementTree

import pytest
from pygls.exceptions import JsonRpcException

from programs import PROGRAMS, SCALE, ring, write
from projects import database

QUIET = {"arch": "sm_90", "verify": False, "changes": False}


@pytest.fixture
async def editor(start):
    return await start(options=QUIET)


@pytest.mark.quick
async def test_hint_and_hover(editor, tmp_path):
    uri = editor.open(
        write(tmp_path, {"k.cu": "\n" + ring(cells=72).replace("(float* cells, ", "(float* cells,\n")})
    )
    assert await editor.settled_hints(uri) == {2: "80 regs · 38% @256"}
    hover = await editor.hover(uri, 3)
    for words in (
        "80 used, 80 allocated",
        "limited by registers",
        "up to 768",
        "16 fewer registers",
        "nvcc 1",
    ):
        assert words in hover
    assert await editor.hover(uri, 5) is None
    assert editor.codes(uri) == []


async def test_the_chart_is_an_image_where_the_client_draws_one(start, tmp_path):
    editor = await start(experimental={"images": True})
    await editor.idle(uri := editor.open(write(tmp_path, {"k.cu": SCALE})))
    image = re.search(r"data:image/svg\+xml;base64,([^)]+)", await editor.hover(uri, 1))[1]
    assert len(ElementTree.fromstring(base64.b64decode(image)).findall("{*}rect")) == 32


async def test_templates(editor, tmp_path):
    uri = editor.open(write(tmp_path, {"k.cu": (PROGRAMS / "templates.cu").read_text()}))
    hints = await editor.settled_hints(uri)
    assert (hints[4], hints[19]) == ("16–255 regs · spill 364 B · 3 instances", "not instantiated")
    assert re.findall(r"relax<(\d+)> +sm_90", await editor.hover(uri, 3)) == ["8", "64", "272"]
    assert editor.codes(uri) == [("register-spill", 4)]


async def test_broken_code_keeps_the_last_figures_with_their_kernels(editor, tmp_path):
    path = write(tmp_path, {"k.cu": SCALE + ring(cells=72)})
    before = await editor.settled_hints(uri := editor.open(path))
    editor.save(path, "\n\n" + SCALE.replace("*= factor", "*= factr") + ring(cells=72))
    assert (await editor.idle(uri)).state == "stale"
    assert await editor.hints(uri) == {line + 2: f"{label} · stale" for line, label in before.items()}
    [error] = editor.diagnostics(uri)
    assert (error.code, error.range.start.line, error.range.end.character - error.range.start.character) == (
        "compile-error",
        3,
        5,
    )


async def test_the_latest_edit_wins_and_old_figures_are_marked(editor, tmp_path):
    path = write(tmp_path, {"k.cu": ring(cells=8)})
    await editor.idle(uri := editor.open(path))
    for cells in (16, 24, 32, 72):
        editor.save(path, ring(cells=cells))
    editor.change(uri, ring(cells=72) + "\n")
    assert (await editor.hints(uri))[1].endswith("…")
    assert await editor.settled_hints(uri) == {1: "80 regs · 38% @256"}


async def test_settings_change_without_a_restart(editor, tmp_path):
    uri = editor.open(write(tmp_path, {"k.cu": ring(cells="CELLS")}))
    assert (await editor.idle(uri)).state == "failed"
    editor.configure(flags=["-DCELLS=72"], arch="RTX 4090", arhc=1)
    assert (await editor.idle(uri)).arch == "sm_89"
    assert ["unknown setting 'arhc'" in message.message for message in editor.client.messages] == [True]
    await editor.command("setArch", arch="8.0")
    assert (await editor.idle(uri)).arch == "sm_80"
    assert [each["arch"] for each in await editor.command("listArchs", uri=uri) if each["current"]] == [
        "sm_80"
    ]
    with pytest.raises(JsonRpcException, match="unknown architecture"):
        await editor.command("setArch", arch="sm_99")
    assert "-DCELLS=72" in (await editor.command("compileCommand", uri=uri))["text"]


async def test_a_header_shows_its_includers_figures_and_refreshes_it(editor, tmp_path):
    header = "#pragma once\ntemplate <int N>\n" + ring(cells="N")
    main = write(
        tmp_path,
        {
            "src/main.cu": '#include "all.cuh"\nvoid run(float* p) { ring<72><<<1, 1024>>>(p, 1); }\n',
            "include/all.cuh": '#include "detail/ring.cuh"\n',
            "include/detail/ring.cuh": header,
        },
    )
    main_uri, uri = editor.open(main), editor.open(tmp_path / "include/detail/ring.cuh")
    assert (await editor.settled_hints(uri))[3].startswith("80 regs")
    assert "through main.cu" in await editor.hover(uri, 3)
    editor.change(uri, header.replace("void ring", "void __launch_bounds__(1024) ring"))
    assert (await editor.settled_hints(uri))[3].startswith("64 regs")
    await editor.idle(main_uri)
    assert [row["registers"] for row in await editor.command("listKernels", scope="open")] == [64]


async def test_a_header_or_settings_file_changed_on_disk_refreshes_open_files(editor, tmp_path):
    path = write(
        tmp_path, {"k.cu": '#include "size.h"\n' + ring(cells="CELLS"), "size.h": "#define CELLS 8\n"}
    )
    await editor.idle(uri := editor.open(path))

    async def shows(start):
        return (await editor.hints(uri))[2].startswith(start)

    write(tmp_path, {"size.h": "#define CELLS 72\n"})
    await editor.until(lambda: shows("80 regs"))
    write(tmp_path, {"warpgauge.toml": 'flags = ["-maxrregcount=40"]'})
    await editor.until(lambda: shows("40 regs"))


async def test_an_error_in_a_header_shows_in_the_file_too(editor, tmp_path):
    path = write(
        tmp_path, {"k.cu": '\n#include "bad.cuh"\n' + SCALE, "bad.cuh": "__device__ int f() { return x; }\n"}
    )
    await editor.idle(uri := editor.open(path))
    assert editor.codes(uri) == [("compile-error", 2)]
    assert editor.codes((tmp_path / "bad.cuh").as_uri()) == [("compile-error", 1)]


@pytest.mark.parametrize("name", ["plain.h", "plain.cpp", "portable.h"])
async def test_plain_cpp_is_left_alone(editor, tmp_path, name):
    first = "#define KERNEL __global__" if name == "portable.h" else "// no __global__ here"
    uri = editor.open(write(tmp_path, {name: f"{first}\nnot even C++\n"}))
    assert (await editor.idle(uri)).state == "ignored"
    assert editor.codes(uri) == []


async def test_the_workspaces_kernels(editor, tmp_path):
    write(tmp_path, {"a.cu": SCALE, "deep/b.cu": ring(cells=72), "broken.cu": "__global__ void k() { x; }"})
    rows = await editor.command("listKernels", scope="workspace", sort="registers")
    assert [(row["name"], row["registers"], row["line"]) for row in rows] == [
        ("ring", 80, 0),
        ("scale", 8, 0),
    ]
    [told] = editor.client.messages
    assert "leaves out 1 file" in told.message and "broken.cu does not compile" in told.message


async def test_the_workspaces_kernels_include_what_the_build_compiles_as_cuda(editor, tmp_path):
    commands = database(tmp_path, "nvcc -x cu -c k.cpp", file="k.cpp")
    write(tmp_path, {"k.cpp": SCALE, "other.cpp": ring(), "compile_commands.json": commands})
    assert [row["name"] for row in await editor.command("listKernels", scope="workspace")] == ["scale"]


async def test_a_reload_from_disk_counts_as_a_save(editor, tmp_path):
    await editor.idle(uri := editor.open(write(tmp_path, {"k.cu": ring(attribute="__maxnreg__(24)")})))
    assert editor.codes(uri) == [("register-spill", 1)]
    editor.change(uri, write(tmp_path, {"k.cu": ring()}).read_text())
    await editor.idle(uri)
    assert editor.codes(uri) == []
