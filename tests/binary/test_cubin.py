import subprocess
from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from programs import PROGRAMS
from warpgauge.binary.cubin import read_cubin
from warpgauge.model import WarpgaugeError
from warpgauge.toolchain.discovery import find_nvcc

pytestmark = pytest.mark.quick


@pytest.fixture(scope="module")
def cubin(tmp_path_factory):
    path = tmp_path_factory.mktemp("cubin") / "k.cubin"
    subprocess.run(
        [find_nvcc(), "-cubin", "-arch=sm_90", PROGRAMS / "bounds_spill.cu", "-o", path], check=True
    )
    return path.read_bytes()


@given(data=st.data())
def test_a_damaged_cubin_is_read_or_refused(cubin, data):
    assert [each.bounds.max_threads for each in read_cubin(cubin).kernels.values()] == [1024]
    damaged, places = bytearray(cubin), st.integers(0, 63) | st.integers(-1500, 4000)
    for offset, value in data.draw(st.lists(st.tuples(places, st.integers(0, 255)), max_size=20)):
        damaged[offset] = value
    with suppress(WarpgaugeError):
        read_cubin(bytes(damaged[: data.draw(st.none() | st.integers(0, len(cubin)))]))
