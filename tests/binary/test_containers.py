import pytest
from hypothesis import given
from hypothesis import strategies as st

from warpgauge.binary.containers import resources_in

pytestmark = pytest.mark.quick


@given(st.text(), st.integers(1, 255))
def test_resource_listings(noise, registers):
    assert (
        resources_in(f"{noise}\n Function k:\n  REG:{registers} STACK:UNKNOWN SHARED:8")["k"].registers
        == registers
    )
