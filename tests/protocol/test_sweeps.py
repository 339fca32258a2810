import asyncio
import re
from functools import partial

import pytest
from lsprotocol import types
from pygls.exceptions import JsonRpcException

from editor import PATIENCE_S
from programs import plain_nvcc, ring, wheel, write
from warpgauge.views.text import percent

SWEEP = "// warpgauge: sweep(N = {8, 40, 72})\n"
LAUNCH = "void run(float* p) {{ wheel<{}><<<1, 32>>>(p, 1); }}\n"


@pytest.fixture
async def editor(start):
    options = {"arch": "sm_90", "verify": False, "changes": False}
    editor = await start(options=options, experimental={"pages": True, "images": True})
    editor.pages = asyncio.Queue()
    editor.client.feature("warpgauge/page")(lambda params: editor.pages.put_nowait(params))

    @editor.client.feature(types.WORKSPACE_APPLY_EDIT)
    def on_edit(params):
        editor.apply(params.edit)
        return types.ApplyWorkspaceEditResult(applied=True)

    return editor


def current_values(page):
    return re.findall(r"^▶★? +(\d+)", page["text"], re.M)


async def opened(editor, tmp_path, text):
    await editor.idle(uri := editor.open(write(tmp_path, {"k.cu": text})))
    return uri


async def test_defaults_follow_edits_and_give_way_to_a_real_instance(editor, tmp_path):
    uri = await opened(editor, tmp_path, wheel())
    first = (await editor.hints(uri))[2]
    assert first.endswith("· defaults")
    assert "wheel" in await editor.hover(uri, 2)
    editor.change(uri, wheel(" = 72"))
    assert (await editor.settled_hints(uri))[2] not in (first, None)
    editor.change(uri, wheel() + LAUNCH.format(8))
    assert "defaults" not in (await editor.settled_hints(uri))[2]
    editor.change(uri, wheel())
    assert (await editor.settled_hints(uri))[2] == first


async def test_actions_name_an_instance_and_start_a_sweep(editor, tmp_path):
    uri = await opened(editor, tmp_path, wheel(""))
    [naming] = await editor.actions(uri, 2, "Name an instance")
    editor.apply(naming.edit)
    assert (await editor.settled_hints(uri))[3].endswith("· preview")
    [adding] = await editor.actions(uri, 3, "Add a sweep")
    editor.apply(adding.edit)
    await editor.idle(uri)
    assert await editor.actions(uri, 4, "Run the sweep")
    assert len((await editor.command("sweep", uri=uri, line=3))["actions"]) == 3


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (wheel(" = 8", SWEEP), wheel(" = 40", SWEEP)),
        (wheel("", SWEEP) + LAUNCH.format(8), wheel("", SWEEP) + LAUNCH.format(40)),
        (
            wheel("", SWEEP) + "const int Cells = 8;\n" + LAUNCH.format("Cells"),
            wheel("", SWEEP) + "const int Cells = 40;\n" + LAUNCH.format("Cells"),
        ),
        ("#define N 8\n" + SWEEP + ring(cells="N"), "#define N 40\n" + SWEEP + ring(cells="N")),
    ],
    ids=["default", "launch", "constant", "macro"],
)
async def test_the_page_fills_in_and_a_row_is_applied(editor, tmp_path, before, after):
    uri = await opened(editor, tmp_path, before)
    page = await editor.command("sweep", uri=uri, line=2)
    early = await editor.pages.get()
    assert (early.id, page["stop"]) == (page["id"], None)
    assert "0 of 3 variants" in early.text and "<circle" in page["html"]

    action = page["actions"][1]
    registers = page["text"].split("\n")[action["line"]].strip("▶★").split()[1]
    assert await editor.command("applyVariant", **action["argument"])
    assert editor.texts[uri] == after
    assert (await editor.settled_hints(uri))[3].startswith(f"{registers} regs")
    with pytest.raises(JsonRpcException, match="already has these values"):
        await editor.command("applyVariant", **action["argument"])

    async def redrawn(text):
        editor.change(uri, text)
        again = await editor.command("redrawSweep", **page["refresh"]["argument"])
        return current_values(again), "stale" in again

    assert current_values(page) == ["8"]
    assert await redrawn(after) == (["40"], False)
    assert await redrawn(f"// A remark.\n{after}") == (["40"], False)
    assert await redrawn(after.replace("0.5f", "0.25f")) == (["40"], True)
    assert (await redrawn(after.replace("0.5f", "0.5f +* ")))[1]
    assert await redrawn(before) == (["8"], False)


@pytest.mark.parametrize(
    "text",
    [
        wheel("") + "void run(float* p) {\n"
        "    if (p) { const int Cells = 8; wheel<Cells><<<1, 32>>>(p, 1); }\n"
        "    else { const int Cells = 16; wheel<Cells><<<1, 32>>>(p, 1); }\n}\n",
        "namespace other { const int N = 3; }\nconst int N = 8;\n" + ring("wheel", "N"),
    ],
    ids=["branches", "namespaces"],
)
async def test_constants_that_differ_are_not_made_the_same(editor, tmp_path, text):
    uri = await opened(editor, tmp_path, text)
    with pytest.raises(JsonRpcException, match="gives N several values"):
        await editor.command("applyVariant", uri=uri, kernel="wheel", line=1, values={"N": "40"})
    assert editor.texts[uri] == text


async def test_a_row_is_not_applied_to_another_template_of_the_name(editor, tmp_path):
    text = "".join(f"namespace {name} {{\n{wheel('')}{LAUNCH.format(8)}}}\n" for name in "ab")
    uri = await opened(editor, tmp_path, text)
    with pytest.raises(JsonRpcException, match="several templates are called wheel"):
        await editor.command("applyVariant", uri=uri, kernel="wheel", line=2, values={"N": "40"})


BLUR = """// warpgauge: sweep({sweep}){clause}
template <class T, int N> __global__ void blur(T* p) {{
    __shared__ T tile[{cells}];
    tile[threadIdx.x] = p[blockIdx.x * N + threadIdx.x];
    __syncthreads();
    p[threadIdx.x] = tile[N - 1 - threadIdx.x];
}}
void run({pointer}* p) {{ {launch}; }}
"""


def blur(launch, sweep="N = {64}", head="", cells="N", clause="", pointer="float"):
    return head + BLUR.format(sweep=sweep, clause=clause, cells=cells, pointer=pointer, launch=launch)


SIZE = "constexpr int SIZE = 128;\n"
HEAVY = ring("heavy", "48").replace("__global__", "__device__ __noinline__").replace("; ++s", " * 2; ++s")


@pytest.mark.parametrize(
    ("text", "edit"),
    [
        (blur("blur<float, SIZE><<<9, SIZE>>>(p)", head=SIZE), ("SIZE = 128", "SIZE = 64")),
        (blur("blur<float, SIZE><<<9, 32>>>(p)", head=SIZE, cells="SIZE * 64"), ("SIZE = 128", "SIZE = 64")),
        (
            blur("blur<float, 128><<<9, 128>>>(p)", "N = {256}", clause=" block(128)"),
            ("float, 128", "float, 256"),
        ),
        (
            blur("blur<real, 64><<<9, 64>>>(p)", "T = {half}", "using real = float;\n", pointer="real"),
            ("using real = float", "#include <cuda_fp16.h>\nusing real = half"),
        ),
        (
            HEAVY + "// warpgauge: sweep(N = {1})\n"
            "template <int N> __global__ void blur(float* p) { heavy(p, N); }\n"
            "void run(float* p) { blur<4><<<1, 96>>>(p); }\n",
            ("blur<4>", "blur<1>"),
        ),
    ],
    ids=["block", "constant in the body", "block clause", "half", "callee"],
)
async def test_a_row_is_what_the_hint_shows_after_apply(editor, tmp_path, run_json, text, edit):
    uri = await opened(editor, tmp_path, text)
    [row] = run_json("sweep", tmp_path / "k.cu", "--arch", "sm_90", "--brief")["variants"]
    assert await editor.command("applyVariant", uri=uri, kernel="blur", line=0, values=row["values"])
    assert (editor.texts[uri], row["refusal"]) == (text.replace(*edit), None)
    hint = next(each for each in (await editor.settled_hints(uri)).values() if "regs" in each)
    assert hint.startswith(f"{row['registers']} regs")
    assert f"{percent(row['occupancy'])} @{row['block']}" in hint
    edited = write(tmp_path, {"edited.cu": editor.texts[uri]})
    assert [each[3] for each in plain_nvcc(edited).values()] == [row["static_shared_bytes"]]


@pytest.mark.parametrize(
    ("text", "values", "reason"),
    [
        (blur("blur<float, 128><<<9, 128>>>(p)"), {"N": "64"}, "line 8 would keep its block of 128"),
        (blur("dim3 b(16, 16); blur<float, 16><<<9, b>>>(p)"), {"N": "8"}, "while N becomes 8"),
        (
            blur("blur<float, 128><<<9, 32>>>(p)", clause=" block(N)"),
            {"N": "64"},
            "32 threads, not the sweep's 64",
        ),
        (blur("blur<float, 128><<<(999 + 127) / 128, 32>>>(p)"), {"N": "64"}, "still compute with 128"),
        (blur("blur<float, 64><<<9, 64>>>(p)"), {"T": "half"}, "does not compile"),
        (blur("blur<float, SIZE><<<9, SIZE>>>(p)", head=SIZE), {"N": "2048"}, "cannot launch"),
        (blur("blur<float, SIZE><<<9, 32>>>(p)", head=SIZE, cells="SIZE * 64"), {"N": "512"}, "shared"),
        (
            wheel() + "#define GO(n) wheel<n><<<1, 32>>>(p, 1)\nvoid run(float* p) { GO(16); }\n",
            {"N": "40"},
            "reach",
        ),
        (wheel().replace("float v", "static_assert(N < 9); float v"), {"N": "40"}, "static assertion"),
    ],
    ids=["block", "dim3", "block clause", "grid", "type", "threads", "shared", "macro", "default"],
)
async def test_a_row_that_would_break_the_code_is_refused(editor, tmp_path, text, values, reason):
    uri = await opened(editor, tmp_path, text)
    with pytest.raises(JsonRpcException, match=reason):
        await editor.command("applyVariant", uri=uri, kernel="*", line=1, values=values)
    assert editor.texts[uri] == text


async def test_apply_judges_the_text_of_the_moment(editor, tmp_path):
    stale = blur("int blocks = 4096 / 128; blur<float, SIZE><<<blocks, SIZE>>>(p)", head=SIZE)
    sound = stale.replace("/ 128", "/ SIZE")
    uri = await opened(editor, tmp_path, stale)
    apply = partial(editor.command, "applyVariant", uri=uri, kernel="blur", line=2, values={"N": "64"})
    for _ in range(2):
        with pytest.raises(JsonRpcException, match="still compute with 128"):
            await apply()
        editor.change(uri, sound)
        assert await apply()
        assert editor.texts[uri] == sound.replace("= 128", "= 64")
        assert "@64" in (await editor.settled_hints(uri))[3]
        editor.change(uri, stale)
        assert "@128" in (await editor.settled_hints(uri))[3]


async def test_a_sweep_is_stopped(editor, tmp_path):
    uri = await opened(editor, tmp_path, wheel(comment="// warpgauge: sweep(N = 1..1000)\n"))
    running = asyncio.create_task(editor.command("sweep", uri=uri, line=2))
    async with asyncio.timeout(PATIENCE_S):
        await editor.command("stopSweep", id=(await editor.pages.get()).id)
        with pytest.raises(JsonRpcException):
            await running
        while "was stopped" not in (await editor.pages.get()).text:
            pass


async def test_the_registers_are_explained_without_a_setting(editor, tmp_path):
    uri = await opened(editor, tmp_path, ring())
    assert await editor.actions(uri, 1, "so many registers")
    assert "Live there" in (await editor.command("registers", uri=uri, line=0))["text"]
