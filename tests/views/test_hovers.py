"""Which access a hover is about, its picture, and the details of findings in it."""

from xml.etree import ElementTree

import pytest

from warpgauge.model import (
    Access,
    AccessOperation,
    AccessPattern,
    Code,
    Finding,
    Location,
    MemorySpace,
    Related,
    Severity,
    WarpSample,
)
from warpgauge.ptx.accesses.costs import Rule, cost
from warpgauge.views.editor.access_hover import access_hover, pointed_at
from warpgauge.views.editor.blocks import LabelledRows, Title, as_page, render
from warpgauge.views.editor.compact import compact
from warpgauge.views.editor.details import with_details
from warpgauge.views.editor.hint import Freshness
from warpgauge.views.editor.lanes import Lanes, svg_lanes, text_lanes
from warpgauge.views.text import fits_page

pytestmark = pytest.mark.quick
HERE = Location("/k.cu", 2)


def access(kind, address=lambda lane: lane * 128, width=4):
    space, operation = kind.split()
    rule = Rule.SECTORS if space == "global" else Rule[f"SHARED_{operation.upper()}"]
    warp = tuple(map(address, range(32)))
    sample = WarpSample(warp, width, *cost(rule, warp, width), AccessPattern.IRREGULAR)
    what = MemorySpace(space), AccessOperation(operation)
    return Access("k", "k", HERE, "sm_90", *what, sample.actual / sample.ideal, sample=sample, matters=True)


def finding(*details, code=Code.LOCAL_ARRAY, message="It is wrong.", related=()):
    return Finding(code, Severity.WARNING, HERE, message, related, details=details)


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("^out[i] = tile[j][k] + in[i];", "global store"),
        ("out[i] = tile[j][^k] + in[i];", "shared load"),
        ("out[i] = tile[j][k] + ^in[i];", "global load"),
        ("out[^order[i]] = tile[j][k];", "global load"),
        ("^tile[j][k].x = in[i];", "shared store"),
        ("if (^in[i] == 0) out[i] = 1;", "global load"),
        ("if (^in[i] <= 0) out[i] = 1;", "global load"),
        ("reinterpret_cast<float4 *>(&^out[i])[0] = v;", "global store"),
        ("atomicAdd(&^tile[j][k], in[i]);", "shared atomic"),
        ("^out[i /* ] */ + 1] = in[", "global store"),
    ],
)
def test_the_access_under_the_pointer(line, expected):
    kinds = "shared load", "shared store", "shared atomic", "global load", "global store"
    code = f"__shared__ float tile[32][32];\n{line.replace('^', '')}"
    assert pointed_at(list(map(access, kinds)), code, 2, line.index("^")) == [access(expected)]


def test_two_arrays_that_count_together_are_said_to():
    load = [access("global load")]
    for line, is_said in (("s += a[i] * b[j];", True), ("s += a[i];", False)):
        assert ("count together" in as_page(access_hover(load, load, line, 1, Freshness.FRESH))) == is_said


@pytest.mark.parametrize(
    ("kind", "address", "width", "worst"),
    [
        ("shared load", lambda lane: lane * 8, 4, "bank 0    █···············█···············  2 turns"),
        ("shared load", lambda lane: 8, 4, f"bank 2    {'█' * 32}  1 turn"),
        ("shared atomic", lambda lane: 8, 4, f"bank 2    {'█' * 32}  32 turns"),
        ("shared store", lambda lane: lane * 16, 16, f"bank 0    {'█·······' * 4}  1 turn"),
        ("shared store", lambda lane: lane * 32, 16, f"bank 0    {'█···' * 8}  2 turns"),
        ("global load", lambda lane: lane * 16, 4, f"sector 0  ██{'·' * 30}  8 of 32 B used"),
        (
            "global load",
            lambda lane: lane * 4 if lane < 9 else None,
            4,
            f"sector 1  {'·' * 8}█{'·' * 23}  4 of 32 B used",
        ),
    ],
)
def test_the_picture_starts_with_the_worst_bank_or_sector(kind, address, width, worst):
    drawn = access(kind, address, width)
    lanes = Lanes.of(drawn, drawn.sample)
    assert text_lanes(lanes).split("\n")[1] == worst
    assert fits_page(text_lanes(lanes))
    lines = ElementTree.fromstring(svg_lanes(lanes)).findall("{*}path")
    assert len(lines) == 32 - drawn.sample.addresses.count(None)


def test_details_say_only_what_the_hover_does_not():
    blocks = [Title("k", "sm_90"), LabelledRows([("Assumes", "block 32")])]
    found = [finding("Assumed: block 32; n is 4."), finding("Assumed: n is 4.", code=Code.IDLE_LANES)]
    text = render(with_details(blocks, found), "plain")
    assert text.endswith("local-array: It is wrong.\n- Assumed: n is 4.")


def test_a_long_detail_is_cut_but_for_the_page():
    found = [finding("x" * 5000, related=(Related(HERE, "there"),))]
    assert render(with_details([], found), "plain").count("x") < 240
    assert as_page(with_details([], found, is_whole=True)).count("x") == 5000
    in_the_box = compact(with_details([], found, in_the_box=found), found, "page")
    assert in_the_box.startswith("**local-array** xxx") and in_the_box.endswith("[Show all](page)")
    assert "It is wrong" not in in_the_box and "there" not in in_the_box


def test_details_push_out_no_picture_and_stay_text():
    load = [access("shared load")]
    found = [finding("<b>[a](b)</b>", *(f"{number} {'word ' * 30}" for number in range(8)))]
    blocks = with_details(access_hover(load, load, "", 1, Freshness.FRESH), found, load, found)
    text = compact(blocks, found, "page")
    assert all(words in text for words in ("![The bank", "**Cost**", "Show all", r"\<b\>\[a\]"))
    assert "7 word" not in text
