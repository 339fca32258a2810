import pytest
from hypothesis import given

from strategies import mutated
from warpgauge.source.directives import includes, preamble
from warpgauge.source.signatures import signatures
from warpgauge.source.text import code_only, without_comments
from warpgauge.toolchain.fast.declarations import declarations

pytestmark = pytest.mark.quick


SOURCE = """#ifndef G\n#define G\n#include "a.h" // c
/* d */ namespace n { template <class T, int N = (1 > 2)>
__global__ void __launch_bounds__(N, 2) k(T* a, S<1, 2> b) { f("}", '{', R"x(")x", 1'0); } }\n#endif\n"""


@given(mutated(SOURCE))
def test_source(text):
    assert len(code_only(text)) == len(without_comments(text)) == len(text)
    assert all(each.name_span.of(text) == each.name for each in signatures(text))
    assert all(each.name == each.span.of(without_comments(text))[1:-1] for each in includes(text))
    assert preamble(without_comments(text)).end <= len(text)
    assert all(start < end for start, end, _ in declarations(text.encode()))


def test_a_signatures_parts():
    [kernel] = signatures(SOURCE)
    assert (kernel.name, kernel.line, kernel.is_template) == ("k", 5, True)
    assert [each.name for each in kernel.parameters] == ["a", "b"]
    assert [each.of(SOURCE) for each in kernel.attributes[0].arguments] == ["N", "2"]
    assert kernel.body.of(SOURCE).endswith("1'0); }")
