"""The GPU commands as an editor sends them, on a real GPU."""

import re

import pytest
from lsprotocol import types
from pygls.exceptions import JsonRpcException

from programs import SCALE, TIMED_RING, ring, write

FILL = """\
// warpgauge: bench(n = 1 << 16, out = int[n]) threads(n) blocks(64, 128)
__global__ void fill(int n, int* out) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) out[i] = i;
}
"""


def timed_blocks(page):
    return [int(each) for each in re.findall(r"(?m)^ *(\d+) +[\d.]+ (?:µs|ms)", page["text"])]


async def opened(start, tmp_path, files, **options):
    editor = await start(verify=False, **options)
    await editor.idle(uri := editor.open(write(tmp_path, files)))
    return editor, uri


async def test_the_lenses_run_as_they_are_offered(gpu, start, tmp_path):
    editor, uri = await opened(start, tmp_path, {"k.cu": FILL})
    params = types.CodeLensParams(types.TextDocumentIdentifier(uri))
    offered = {
        each.command.command: each.command.arguments
        for each in await editor.client.text_document_code_lens_async(params)
    }
    verification = await editor.command("verify", **offered["warpgauge.verify"][0])
    assert verification["title"] == "Verification of k.cu"
    assert f"1 kernel on {gpu.gpu.name}: 1 verified" in verification["text"]
    assert timed_blocks(await editor.command("bench", **offered["warpgauge.bench"][0])) == [64, 128]


async def test_verify_takes_the_text_on_screen_and_marks_its_hints(gpu, start, tmp_path):
    editor, uri = await opened(start, tmp_path, {"k.cu": SCALE})
    editor.change(uri, SCALE + ring())
    await editor.idle(uri)
    text = (await editor.command("verify", uri=uri))["text"]
    assert "✓ scale" in text and "✓ ring" in text and "2 verified" in text and "✗" not in text
    hints = await editor.settled_hints(uri)
    assert "✓" in hints[1] and "✓" in hints[4]


async def test_verify_says_why_it_skips_another_architecture(gpu, start, tmp_path):
    other = "sm_80" if gpu.gpu.arch != "sm_80" else "sm_90"
    editor, uri = await opened(start, tmp_path, {"k.cu": SCALE}, arch=other)
    text = (await editor.command("verify", uri=uri))["text"]
    assert f"it is compiled for {other}, and the GPU is {gpu.gpu.arch}" in text and "1 skipped" in text


async def test_a_benchmark_follows_unsaved_edits_of_the_comment_and_the_code(gpu, start, tmp_path):
    editor, uri = await opened(start, tmp_path, {"k.cu": FILL})
    page = await editor.command("bench", uri=uri, line=1)
    assert page["title"] == "Benchmark of fill" and "Best: " in page["text"] and "✗" not in page["text"]
    editor.change(uri, "\n" + FILL.replace("64, 128", "32, 256"))
    assert timed_blocks(await editor.command("bench", uri=uri, line=2)) == [32, 256]
    editor.change(uri, FILL.replace("out[i] = i", "out[i] = blockDim.x"))
    assert "✗ 128: out differs" in (await editor.command("bench", uri=uri, line=1))["text"]


async def test_a_benchmark_runs_the_overload_under_the_cursor(gpu, start, tmp_path):
    other = FILL.replace("int[n]", "float[n]").replace("int* out", "float* out").replace("64, 128", "96")
    editor, uri = await opened(start, tmp_path, {"k.cu": FILL + other})
    assert timed_blocks(await editor.command("bench", uri=uri, line=8)) == [96]
    assert timed_blocks(await editor.command("bench", uri=uri, line=3)) == [64, 128]


async def test_a_kernel_of_a_header_runs_through_its_includer(gpu, start, tmp_path):
    editor, uri = await opened(start, tmp_path, {"fill.cuh": FILL, "main.cu": '#include "fill.cuh"\n'})
    assert timed_blocks(await editor.command("bench", uri=uri, line=1)) == [64, 128]
    assert "✓ fill" in (await editor.command("verify", uri=uri))["text"]


async def test_a_refusal_says_why_and_the_next_command_works(gpu, start, tmp_path):
    editor, uri = await opened(start, tmp_path, {"k.cu": FILL})
    editor.change(uri, FILL.replace("= i;", "= i"))
    for name in ("verify", "bench"):
        with pytest.raises(JsonRpcException, match="does not compile"):
            await editor.command(name, uri=uri, line=1)
    editor.change(uri, FILL.replace("int[n]", "int[1 << 44]"))
    with pytest.raises(JsonRpcException, match="MiB free"):
        await editor.command("bench", uri=uri, line=1)
    editor.change(uri, FILL)
    assert timed_blocks(await editor.command("bench", uri=uri, line=1)) == [64, 128]


async def test_a_cap_that_tune_offers_can_be_timed_and_verified(gpu, start, tmp_path):
    editor, uri = await opened(start, tmp_path, {"k.cu": TIMED_RING})
    table = (await editor.command("tune", uri=uri, line=1))["text"]
    cap = re.search(r"__(?:launch_bounds|maxnreg)__\([\d, ]+\)", table)[0]
    editor.change(uri, TIMED_RING.replace("void ring", f"void {cap} ring"))
    assert timed_blocks(await editor.command("bench", uri=uri, line=1))
    assert "1 verified" in (await editor.command("verify", uri=uri))["text"]
