import pytest

from programs import GPU_PROGRAMS
from reports import build_of
from warpgauge.ptx.parameters import parameter_slots

pytestmark = pytest.mark.quick


def test_parameters_lie_where_c_puts_them():
    entry = next(
        each for each in build_of(GPU_PROGRAMS / "shapes.cu").module.entries if "small_param" in each.name
    )
    slots = [(slot.start, len(slot)) for slot in parameter_slots(entry.header)]
    assert slots == [(0, 1), (8, 24), (32, 1), (34, 2), (40, 8)]
