import pytest
from hypothesis import given
from hypothesis import strategies as st

from warpgauge.settings import Settings, schema, validate

pytestmark = pytest.mark.quick


@given(
    st.dictionaries(
        st.sampled_from([*schema(), "x"]),
        st.recursive(
            st.integers() | st.text() | st.booleans() | st.floats(),
            lambda inner: st.lists(inner) | st.dictionaries(st.text(), inner),
            max_leaves=4,
        ),
    )
)
def test_each_setting_is_taken_or_named(values):
    taken, problems = validate(values)
    assert sorted([*taken, *problems]) == sorted(values)
    assert all(key in message for key, message in problems.items())
    assert isinstance(Settings.of(taken).arch, tuple)
