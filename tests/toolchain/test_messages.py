import contextlib
import re

import pytest
from hypothesis import given

from strategies import mutated
from warpgauge import Location, WarpgaugeError
from warpgauge.toolchain.messages import errors_in
from warpgauge.toolchain.usage import ptxas_usage

pytestmark = pytest.mark.quick


LOG = """ptxas info    : 0 bytes gmem, 400 bytes cmem[3]
ptxas info    : Compiling entry function 'k' for 'sm_86'
ptxas info    : Function properties for k
    16 bytes stack frame, 4 bytes spill stores, 8 bytes spill loads
ptxas info    : Used 10 registers, used 1 barriers, 256 bytes smem, 360 bytes cmem[0]
/a/k.cu(3): error: identifier "x" is undefined
          detected during instantiation of "f" at line 9 of /a/b.cu
In file included from /a/k.cu:1:
/a/b.h:3:10: fatal error: x.h: No such file or directory
"""


@given(mutated(LOG))
def test_compiler_output(log):
    for error in errors_in(log):
        assert error.text in log
        if error.location:
            assert re.search(rf"[(:]0*{error.location.line}[):].*: {re.escape(error.text)}", log)
    with contextlib.suppress(WarpgaugeError):
        assert f"Used {ptxas_usage(log, ['k'])['k'].registers} registers" in re.sub(
            r"Used 0+(?=\d)", "Used ", log
        )


def test_errors_have_their_places_and_what_led_there():
    assert [(error.text, error.location, error.through) for error in errors_in(LOG)] == [
        ('identifier "x" is undefined', Location("/a/k.cu", 3), (Location("/a/b.cu", 9),)),
        ("x.h: No such file or directory", Location("/a/b.h", 3), (Location("/a/k.cu", 1),)),
    ]
    assert ptxas_usage(LOG, ["k"])["k"].registers == 10
