"""Findings follow the text on the screen."""

import pytest

from programs import RACY, SCALE, ring, write

QUIET = {"arch": "sm_90", "verify": False, "changes": False}
SPILLS = ring(attribute="__launch_bounds__(1024, 2)")
TOO_WIDE = SCALE + "void run(float* p) {\n    scale<<<1, 2048>>>(p, 2);\n}\n"
LAUNCH_LINE = TOO_WIDE.count("\n") - 1


@pytest.fixture
async def editor(start):
    return await start(options=QUIET)


async def at_once(editor, uri):
    """What shows before any compile can have ended."""
    await editor.hints(uri)
    return editor.codes(uri)


async def test_findings_come_and_go_without_a_save(editor, tmp_path):
    await editor.idle(uri := editor.open(write(tmp_path, {"k.cu": TOO_WIDE})))
    assert editor.codes(uri) == [("launch-will-fail", LAUNCH_LINE)]
    editor.change(uri, "\n\n" + TOO_WIDE.replace("(p, 2)", "(p, 3)"))
    assert await at_once(editor, uri) == [("launch-will-fail", LAUNCH_LINE + 2)]
    editor.change(uri, TOO_WIDE.replace("2048", "256"))
    assert await at_once(editor, uri) == []
    editor.change(uri, TOO_WIDE.replace("2048>>>(p, 2);", "256>>>(p, 2)"))
    await editor.idle(uri)
    assert ("compile-error", LAUNCH_LINE + 1) in editor.codes(uri)
    editor.change(uri, TOO_WIDE)
    await editor.idle(uri)
    assert editor.codes(uri) == [("launch-will-fail", LAUNCH_LINE)]


async def test_a_finding_never_blinks_while_its_kernel_is_edited(start, tmp_path):
    editor = await start(options={**QUIET, "arch": ["sm_90", "sm_80"]})
    only_on_80 = "\n#if __CUDA_ARCH__ == 800\n__launch_bounds__(1024, 2)\n#endif\n"
    text = ring(attribute=only_on_80)
    await editor.idle(uri := editor.open(write(tmp_path, {"k.cu": text})))
    editor.published.clear()
    for edited in (text + "// a\n", text.replace("steps", "stepz", 1), text + "int x;\n"):
        editor.change(uri, edited)
        if (await editor.idle(uri)).state == "stale":
            assert [
                "stale" in each.message for each in editor.diagnostics(uri) if each.code != "compile-error"
            ] == [True]
    assert all("register-spill" in codes for _, codes in editor.published)
    assert any("compile-error" in codes for _, codes in editor.published)
    assert ["stale" in each.message for each in editor.diagnostics(uri)] == [False]


async def test_a_race_neither_blinks_nor_outlives_its_fix(editor, tmp_path):
    await editor.idle(uri := editor.open(write(tmp_path, {"k.cu": RACY})))
    editor.published.clear()
    for edited in ("\n" + RACY, RACY.replace("sum = 0", "sum = 1")):
        editor.change(uri, edited)
        await editor.idle(uri)
    assert editor.published and all("shared-race" in codes for _, codes in editor.published)
    editor.change(uri, RACY.replace("tile[j];", "tile[j];\n__syncthreads();"))
    await editor.idle(uri)
    assert editor.codes(uri) == []
    editor.change(uri, RACY)
    await editor.idle(uri)
    assert editor.codes(uri) == [("shared-race", 5)]


async def test_saving_broken_code_leaves_only_its_errors(editor, tmp_path):
    await editor.idle(uri := editor.open(path := write(tmp_path, {"k.cu": SPILLS})))
    editor.change(uri, SPILLS + "__global__ void k() { oops; }\n")
    await editor.idle(uri)
    assert sorted(code for code, _ in editor.codes(uri)) == ["compile-error", "register-spill"]
    editor.save(path)
    await editor.idle(uri)
    assert [code for code, _ in editor.codes(uri)] == ["compile-error"]


async def test_with_save_they_wait_for_one_but_keep_to_their_lines(start, tmp_path):
    editor = await start(options={**QUIET, "diagnostics": "save"})
    await editor.idle(uri := editor.open(path := write(tmp_path, {"k.cu": TOO_WIDE})))
    editor.change(uri, "\n" + TOO_WIDE.replace("2048", "256"))
    assert "✖" not in (await editor.settled_hints(uri))[LAUNCH_LINE + 1]
    assert editor.codes(uri) == [("launch-will-fail", LAUNCH_LINE + 1)]
    editor.save(path)
    await editor.idle(uri)
    assert editor.codes(uri) == []


@pytest.mark.parametrize(
    ("name", "broken"),
    [
        ("util.cuh", "__device__ int f() { return x; }"),
        ("util.h", "__device__ int f() { return 1 }"),
        ("util.cuh", "__global__ void other(int* p) { *p = x; }"),
        ("util.cuh", "#error no __device__ here\n__device__ int f();"),
    ],
)
async def test_an_error_in_a_header_stays_on_its_line(editor, tmp_path, name, broken):
    good = "#pragma once\n__device__ int f() { return 1; }\n"
    path = write(tmp_path, {"k.cu": f'#include "{name}"\n' + SCALE, name: f"#pragma once\n{broken}\n"})
    await editor.idle(main := editor.open(path))
    header = editor.open(tmp_path / name)
    assert await at_once(editor, header) == [("compile-error", 2)]
    await editor.idle(header)
    assert editor.codes(header) == [("compile-error", 2)]
    editor.close(main)
    assert await at_once(editor, header) == [("compile-error", 2)]
    editor.change(header, good)
    await editor.idle(header)
    assert editor.codes(header) == editor.codes(main) == []
    editor.change(header, f"{good}\n{broken.replace('f()', 'g()')}\n")
    await editor.idle(header)
    assert editor.codes(header) == [("compile-error", 4)]


async def test_a_corrected_settings_file_takes_effect(editor, tmp_path):
    path = write(tmp_path, {"k.cu": ring(cells=72), "warpgauge.toml": 'flags = [\n"--use_fast_mth"]'})
    uri = editor.open(path)
    assert "approx" in (await editor.settled_hints(uri))[1]
    settings = (tmp_path / "warpgauge.toml").as_uri()
    assert (editor.codes(uri), editor.codes(settings)) == ([], [("bad-setting", 2)])
    write(tmp_path, {"warpgauge.toml": 'flags = ["-maxrregcount=40"]'})

    async def is_capped():
        return (await editor.hints(uri))[1].startswith("40 regs")

    await editor.until(is_capped)
    await editor.idle(uri)
    assert editor.codes(settings) == []
