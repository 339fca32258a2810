import pytest

from warpgauge.toolchain.fast.declarations import declarations

pytestmark = pytest.mark.quick


def test_a_long_tail_without_punctuation():
    assert list(declarations(b"int f();" + b" " * 3_000_000 + b"not even C++")) == [(0, 8, b"f")]
