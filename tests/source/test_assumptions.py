import pytest
from hypothesis import given

from strategies import shuffled
from warpgauge.source.assumptions import BadAssumption, assumptions_at, read_assumptions

pytestmark = pytest.mark.quick
FUNCTION = "\nvoid f(int n) {\n    k<<<1, n>>>();\n}\nvoid g(int n) { k<<<1, n>>>(); }\n"


@pytest.mark.parametrize(
    ("written", "choices"),
    [
        ("n = 7", [((7,),)]),
        ("n=1..0x100", [((256,), (1,))]),
        ("block = 32x8, n = 1 | 2", [((32, 8),), ((1,), (2,))]),
        ("block = dim3(4, 4, 2)", [((4, 4, 2),)]),
    ],
)
def test_values_hold_in_the_function_below(written, choices):
    text = f"// warpgauge: assume({written}){FUNCTION}"
    assert [each.choices for each in assumptions_at(text, 3)] == choices
    assert assumptions_at(text, 5) == []


@pytest.mark.parametrize("written", ["(n = 9..1)", "(n = many)", "(n = 4x4)", "(m = 1)", " n = 1", "(n = 1"])
def test_what_cannot_be_used_is_reported(written):
    [bad] = read_assumptions(f"// warpgauge: assume{written}{FUNCTION}")
    assert isinstance(bad, BadAssumption)


@given(
    shuffled(
        "// warpgauge: assume(n = 1)\n",
        "/* warpgauge: assume(block=",
        "*/",
        "f(",
        ")",
        "{",
        "}",
        ";",
        "\n",
        "n",
    )
)
def test_any_text(text):
    assert all(1 <= each.line <= text.count("\n") + 1 for each in read_assumptions(text))
