from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from warpgauge.features.bench.language.arguments import Arguments, Declared
from warpgauge.features.bench.language.comment import parse
from warpgauge.gpu.arguments import Buffer
from warpgauge.gpu.worker.buffers import filled, scalar_bytes
from warpgauge.model import WarpgaugeError

pytestmark = pytest.mark.quick


_VOCABULARY = """
    n a p s float int half bool uint2 bfloat16 size_t random iota zeros null true 0 1 3 -1 64 1.5 1e308 0x7f
    ² é ( ) [ ] { } , = + - * / % << >> ' bench( threads( float[ float[3] int(1) random(
"""

_WORDS = st.sampled_from([*_VOCABULARY.split(), "\n"])
_SOUP = st.lists(_WORDS, max_size=8).map(" ".join) | st.text(max_size=12)
_NUMBER = st.recursive(
    st.sampled_from(["n", "a", "0", "1", "3", "-2", "63", "0.5", "1e38", "1e308"]),
    lambda inner: st.builds(
        "({} {} {})".format, inner, st.sampled_from(["+", "-", "*", "/", "%", "<<"]), inner
    ),
    max_leaves=4,
)

_TYPE = st.sampled_from(["float", "double", "half", "bfloat16", "bool", "char", "uint2", "long", "size_t"])
_FILL = (
    st.sampled_from(["", "iota", "random"]) | _NUMBER | st.builds("random({}, {})".format, _NUMBER, _NUMBER)
)

_BUFFER = st.builds("{}[{}] {}".format, _TYPE, st.just("3") | _NUMBER, _FILL)
_FIELD = _BUFFER | st.builds("{}({})".format, _TYPE, _NUMBER)


def _make_values(notation):
    declared = [Declared("n", "int"), Declared("a", "float"), Declared("p", "void*"), Declared("s", "S")]
    slots = [range(4), range(4, 8), range(8, 16), range(16, 24)]
    with suppress(WarpgaugeError):
        for offset, value in Arguments(parse(notation).arguments, declared).placed(slots):
            if not isinstance(value, Buffer):
                assert offset + len(scalar_bytes(value)) <= 24
            elif value.count < 10_000:
                assert filled(value).nbytes == value.count * value.type.scalar_bytes


@given(_SOUP, _SOUP, _SOUP, st.sampled_from(["n", "a", "p", "s"]))
def test_any_text_gives_values_or_a_clear_error(before, value, after, name):
    values = {"n": "3", "a": "1", "p": "null", "s": "{}", name: value}
    notation = f"bench({', '.join(f'{key} = {each}' for key, each in values.items())})"
    _make_values(notation)
    _make_values(before + notation + after)


@pytest.mark.filterwarnings("error")
@given(_NUMBER, _BUFFER, _FIELD)
def test_whatever_passes_the_check_can_be_made(number, buffer, field):
    _make_values(f"bench(n = 3, a = {number}, p = null, s = {{}})")
    _make_values(f"bench(n = 3, a = 2, p = {buffer}, s = {{}})")
    _make_values(f"bench(n = 3, a = 2, p = null, s = {{{field}}})")
