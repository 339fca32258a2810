import gc

import pytest

from warpgauge.toolchain.fast.slices.index import Index
from warpgauge.toolchain.fast.slices.slicer import Slicer


@pytest.mark.quick
def test_only_the_latest_headers_stay_indexed_even_before_a_collection():
    slicer = Slicer()
    gc.disable()
    try:
        for number in range(30):
            slicer.prepare(b"namespace kept { struct S%d { int f() { return 1; } }; }\n" % number)
        alive = [each for each in gc.get_objects() if type(each) is Index and b"namespace kept" in each.text]
    finally:
        gc.enable()
    assert len(alive) == 6
