import pytest
from hypothesis import given
from hypothesis import strategies as st

from warpgauge.base.files import normalized
from warpgauge.project.history import batch_texts

pytestmark = pytest.mark.quick


@given(st.lists(st.none() | st.text(st.characters(codec="utf-8", exclude_characters="\0"))), st.binary())
def test_gits_answers(texts, noise):
    def answer(text):
        return (
            b"HEAD:a b missing\n"
            if text is None
            else b"%s blob %d\n%s\n" % (b"a" * 40, len(text.encode()), text.encode())
        )

    found = batch_texts(b"".join(map(answer, texts)) + noise)
    assert found[: len(texts)] == [text and normalized(text) for text in texts]
