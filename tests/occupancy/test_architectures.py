import pytest

from warpgauge.occupancy.architectures import arch_name

pytestmark = pytest.mark.quick


@pytest.mark.parametrize("spelling", ["90", "9.0", "SM_90", "sm90", "compute_90", "H100", "nvidia h200"])
def test_spellings_of_an_architecture(spelling):
    assert arch_name(spelling) == "sm_90"


def test_a_suffix_stays():
    assert [arch_name(each) for each in ("sm_90a", "10.0f", "RTX 4090")] == ["sm_90a", "sm_100f", "sm_89"]
