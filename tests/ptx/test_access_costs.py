"""The rules for one warp, against what Nsight Compute counted on an H100."""

import csv

import pytest

from markers import CASES
from warpgauge.model import AccessPattern
from warpgauge.ptx.accesses.costs import Rule, cost, rules_apply_to
from warpgauge.ptx.accesses.patterns import sample_of

pytestmark = pytest.mark.quick


def predicted(row):
    width, lanes = int(row["bytes"]), row["elements"].split()
    if row["operation"].startswith("ldmatrix"):
        lanes = [each if lane < 8 * int(row["operation"][-1]) else "-" for lane, each in enumerate(lanes)]
    shared = {"load": Rule.SHARED_LOAD, "atomic": Rule.SHARED_ATOMIC}.get(row["operation"], Rule.SHARED_STORE)
    warp = tuple(None if each == "-" else int(each) * width for each in lanes)
    return cost(Rule.SECTORS if row["space"] == "global" else shared, warp, width)


def test_the_rules_miss_only_three_sparse_wide_loads():
    rows = list(csv.DictReader((CASES / "access" / "patterns.csv").read_text().splitlines()))
    missed = [row for row in rows if predicted(row) != (int(row["actual"]), int(row["ideal"]))]
    assert len(rows) == 2811 and len(missed) <= 3
    assert all(
        (row["operation"], row["bytes"]) == ("load", "16") and "-" in row["elements"] for row in missed
    )


@pytest.mark.parametrize(
    ("address", "described"),
    [
        (lambda lane: 4096, (AccessPattern.SAME, 0, None, None)),
        (lambda lane: 4100 + 4 * lane, (AccessPattern.CONTIGUOUS, 4, None, None)),
        (lambda lane: 4096 - 8 * lane, (AccessPattern.STRIDED, -8, None, None)),
        (lambda lane: None if lane % 2 else 64 * lane, (AccessPattern.STRIDED, 64, None, None)),
        (lambda lane: lane // 8 * 512 + lane % 8 * 4, (AccessPattern.ROWS, 4, 8, 512)),
        (lambda lane: lane * lane * 4, (AccessPattern.IRREGULAR, None, None, None)),
    ],
)
def test_patterns(address, described):
    warp = tuple(map(address, range(32)))
    sample = sample_of(warp, 4, 1, 1)
    assert (sample.pattern, sample.stride, sample.run, sample.row_stride) == described
    assert [each and each % 128 for each in sample.addresses] == [each and each % 128 for each in warp]


def test_the_rules_need_documented_sectors_and_banks():
    assert [rules_apply_to(each) for each in ("sm_52", "sm_60", "sm_90a", "sm_120")] == [
        False,
        True,
        True,
        True,
    ]
