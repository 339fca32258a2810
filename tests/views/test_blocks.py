import re

import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from warpgauge.views.editor.blocks import LabelledRows, Table, Title, render

pytestmark = pytest.mark.quick


@given(st.text(st.sampled_from("a `*_[]()<>|&#!\\\n:/~-1.") | st.characters(), min_size=1))
def test_names_stay_text_in_markdown(name):
    blocks = [
        Title(f"a{name}a", name),
        LabelledRows([("x", name)]),
        Table([("a", "b"), (name, name)]),
        f"Note {name}",
    ]
    parser = MarkdownIt("commonmark").enable(["table", "strikethrough"])
    tags = re.findall(r"<(\w+)", parser.render(render(blocks, "images")))
    assert tags == [
        "p",
        "strong",
        "p",
        "strong",
        "table",
        "thead",
        "tr",
        "th",
        "th",
        "tbody",
        "tr",
        "td",
        "td",
        "p",
    ]
    assert [token.type for token in parser.parse(render(blocks, "markdown"))] == ["fence"]
