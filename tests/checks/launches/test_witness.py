import operator
import pickle
from itertools import product

import pytest
from hypothesis import given
from hypothesis import strategies as st

from warpgauge.checks.launches.witness import have_witness, is_impossible
from warpgauge.model.expressions import Source, apply, compared, evaluated, substituted, unknown

pytestmark = pytest.mark.quick
X, Y = (unknown(Source.PLAIN, name, name) for name in "xy")
TESTS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, "==": operator.eq, "!=": operator.ne}
TERMS = {
    "x": (X, lambda x, y: x),
    "y + 2": (apply("+", Y, 2), lambda x, y: y + 2),
    "x * y": (apply("*", X, Y), lambda x, y: x * y),
}
COMPARISONS = st.lists(st.tuples(*map(st.sampled_from, (list(TERMS), list(TESTS), range(-3, 7)))), max_size=4)


@given(COMPARISONS)
def test_the_search_agrees_with_trying_every_input(written):
    conditions = [compared(op, TERMS[term][0], bound) for term, op, bound in written]
    solutions = [
        (x, y)
        for x, y in product(range(-12, 13), repeat=2)
        if all(TESTS[op](TERMS[term][1](x, y), bound) for term, op, bound in written)
    ]
    assert not (solutions and is_impossible(conditions))
    assert bool(solutions) or not have_witness(conditions, [X, Y])
    for x, y in solutions[:3]:
        assert all(evaluated(each, {X: x, Y: y}) for each in pickle.loads(pickle.dumps(conditions)))
        assert set(substituted(conditions, {X: x, Y: y})) <= {1}
