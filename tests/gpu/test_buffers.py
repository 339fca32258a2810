import numpy as np
import pytest

from warpgauge.gpu.arguments import Buffer, ValueType
from warpgauge.gpu.worker.buffers import difference

pytestmark = pytest.mark.quick


def test_outputs_differ_by_more_than_rounding():
    floats = Buffer("y", ValueType("float32"), 4, "constant")
    expected = np.array([1, 1e30, 1e-9, np.nan, 1, 1], np.float32)
    assert difference(floats, expected, expected * np.float32(1.00001) + np.float32(1e-7)) is None
    found = expected.copy()
    found[4] = 1.5
    assert difference(floats, expected, found) == "y differs in 1 of 6 values ([4] is 1.5, not 1.0)"
    integers = Buffer("i", ValueType("int64"), 1, "constant")
    assert difference(integers, np.array([2**60]), np.array([2**60 + 1]))
