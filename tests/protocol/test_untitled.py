"""A buffer without a file, which the server compiles under a made-up path."""

import pytest
from pygls.exceptions import JsonRpcException

from programs import SCALE

TOO_WIDE = SCALE + "void run(float* p) { scale<<<1, 2048>>>(p, 2); }\n"


@pytest.mark.parametrize("uri", ["untitled:Untitled-1", "untitled://4711/Untitled-1"])
async def test_it_goes_by_the_name_that_the_editor_shows(start, uri):
    editor = await start(experimental={"pages": True})
    await editor.idle(editor.open(uri, SCALE))
    assert "\n// Untitled-1:1 " in (await editor.command("sass", uri=uri, line=0))["text"]
    shown = await editor.command("compileCommand", uri=uri)
    assert shown["title"] == "Compile command of Untitled-1" and shown["text"].endswith(" Untitled-1\n")

    editor.close(uri)
    await editor.idle(editor.open(uri, "__global__ void k() { oops; }"))
    with pytest.raises(JsonRpcException, match=r"^Untitled-1 does not compile"):
        await editor.command("tune", uri=uri, line=0)
    [failure] = (await editor.command("watchKernels", scope="open"))["failures"]
    assert (failure["name"], failure["uri"]) == ("Untitled-1", uri)


async def test_its_findings_stay_while_it_does_not_compile(editor):
    await editor.idle(uri := editor.open("untitled:Untitled-1", TOO_WIDE))
    editor.change(uri, TOO_WIDE + "__global__ void k() { oops; }\n")
    await editor.idle(uri)
    assert sorted(code for code, _ in editor.codes(uri)) == ["compile-error", "launch-will-fail"]
