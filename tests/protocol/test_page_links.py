import pytest
from pygls.exceptions import JsonRpcException

from editors.linked_sources import HEADER, KERNEL
from programs import write


def lines_of(page, links, uri, line, kind):
    lines = page["text"].split("\n")
    runs = (run for link in links if (link["uri"], link["line"]) == (uri, line) for run in link[kind])
    return "\n".join(each for first, last in runs for each in lines[first : last + 1])


@pytest.fixture
async def editor(start, tmp_path):
    editor = await start(experimental={"pages": True})
    editor.header = write(tmp_path, {"é b/wave.cuh": HEADER}).as_uri()
    editor.source = editor.open(write(tmp_path, {"é b/k.cu": KERNEL.replace("\n", "\r\n")}))
    await editor.idle(editor.source)
    return editor


@pytest.mark.parametrize(
    ("ptx", "sine", "store"), [(False, "MUFU.SIN", "STG"), (True, "sin.approx", "st.global")]
)
async def test_code_is_linked_to_its_line_and_its_calls_through_edits(editor, ptx, sine, store):
    source, header = editor.source, editor.header
    page = await editor.command("sass", uri=source, line=6, ptx=ptx)
    assert sine in lines_of(page, page["links"], header, 2, "own")
    assert sine in lines_of(page, page["links"], source, 5, "related")
    assert sine not in lines_of(page, page["links"], source, 5, "own")
    assert store in lines_of(page, page["links"], source, 7, "own")
    hint = (await editor.hints(source))[5]
    assert page["hint"]["line"] == 4 and page["hint"]["columns"] > len(KERNEL.split("\n")[4] + hint)

    editor.change(source, "broken\n\n" + KERNEL.replace("first * second", "first *"))
    editor.open(header, "\n" + HEADER)
    links = await editor.command("relink", **page["relink"]["argument"])
    assert sine in lines_of(page, links, header, 3, "own")
    assert store in lines_of(page, links, source, 9, "own")
    with pytest.raises(JsonRpcException, match=r"^k\.cu does not compile"):
        await editor.command("sass", **page["refresh"]["argument"])


async def test_each_source_line_of_the_peak_is_linked(editor):
    page = await editor.command("registers", uri=editor.source, line=4)
    texts = {editor.source: KERNEL, editor.header: HEADER}
    owned = [link for link in page["links"] if link["own"] and link["uri"] in texts]
    assert owned
    for link in owned:
        written = texts[link["uri"]].split("\n")[link["line"]].strip()
        assert written in lines_of(page, [link], link["uri"], link["line"], "own")
