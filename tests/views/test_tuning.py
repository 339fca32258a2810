from dataclasses import replace

import pytest

import warpgauge
from programs import TIMED_RING, write
from warpgauge.model import MeasuredOption, Proposal, Timing
from warpgauge.views.pages.tuning import tuning_text

pytestmark = pytest.mark.quick


def test_times_are_shown_against_the_present_kernels(tmp_path):
    report = warpgauge.analyze(write(tmp_path, {"k.cu": TIMED_RING}), "sm_90")
    now = Proposal("current", "", report.path, (), report.kernels)
    shape, cap = Timing((256, 1, 1), (1, 1, 1), 0), replace(now, kind="cap")
    timings = [
        replace(shape, median_us=100.0),
        replace(shape, median_us=150.0),
        replace(shape, failure="a fault"),
    ]
    prices = [
        MeasuredOption(each, report.kernels, timing=time)
        for each, time in zip((now, cap, cap), timings, strict=True)
    ]
    rows = tuning_text(prices, report).splitlines()[3:6]
    assert rows[0].endswith("now") and rows[1].endswith("µs (+50.0%)") and rows[2].endswith("✗ a fault")
