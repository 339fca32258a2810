import pytest

from warpgauge.features.bench.language.arithmetic import evaluate
from warpgauge.model import WarpgaugeError

pytestmark = pytest.mark.quick


@pytest.mark.parametrize(
    ("expression", "value"),
    [
        ("1 << 2 + 1", 8),
        ("2 + 3 * n", 32),
        ("-7 / 2", -3),
        ("-7 % 4", -3),
        ("7 / 2.0f", 3.5),
        ("10 - 2 - 3", 5),
        ("(n + 31) / 32", 1),
        ("0x1e+1'000u", 1030),
        ("1e-3", 0.001),
        ("true", 1),
    ],
)
def test_arithmetic_is_cs(expression, value):
    found = evaluate(expression, {"n": 10}.__getitem__)
    assert (found, type(found)) == (value, type(value))


@pytest.mark.parametrize(
    "expression", ["", "1 +", "(1", "1 2", "1/0", "1 << 999999999999", "1.5 << 1", "010", "1e999"]
)
def test_bad_arithmetic_is_refused(expression):
    with pytest.raises(WarpgaugeError, match="cannot work out"):
        evaluate(expression, {}.__getitem__)
