from dataclasses import replace

import warpgauge
from programs import ring, write
from warpgauge.model import MeasuredOption, Proposal, Timing
from warpgauge.views.pages.tuning import tuning_text

SOURCE = "// warpgauge: bench(cells = float[1024 * 40] random, steps = 200) grid(256)\n" + ring()


def test_each_option_is_timed_at_its_own_block_size(gpu, cli, tmp_path):
    done = cli("tune", write(tmp_path, {"k.cu": SOURCE}), "--kernel", "ring", "--time", "--format", "json")
    assert done.returncode == 0 and len(done.json["options"]) > 1, done.stderr
    for option in done.json["options"]:
        assert option["timing"]["median_us"] > 0 and option["timing"]["block"] == option["block"]


def test_without_a_gpu_no_time_is_made_up(cli, tmp_path):
    done = cli("tune", write(tmp_path, {"k.cu": SOURCE}), "--kernel", "ring", "--time", "--set", 'gpu="off"')
    assert (done.returncode, done.stdout) == (2, "") and "gpu" in done.stderr.lower()


def test_times_are_shown_against_the_present_kernels(tmp_path):
    report = warpgauge.analyze(write(tmp_path, {"k.cu": SOURCE}), "sm_90")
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
