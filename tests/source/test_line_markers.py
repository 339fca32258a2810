import pytest
from hypothesis import given
from hypothesis import strategies as st

from warpgauge.source.line_markers import quoted, unquoted

pytestmark = pytest.mark.quick


@given(st.text())
def test_a_path_survives_quoting(path):
    assert unquoted(quoted(path)[1:-1].encode()) == path
