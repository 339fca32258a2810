"""A message is at most 160 characters, and what does not fit is kept in the details."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from programs import SCALE, write
from reports import said
from warpgauge.model import Code, Finding, Location, Severity
from warpgauge.occupancy.architectures import misspelt

pytestmark = pytest.mark.quick


@given(
    st.lists(st.sampled_from(["word ", "x" * 70, ". ", "Then ", "`name` ", "\n", "é"]), max_size=40).map(
        "".join
    )
)
def test_no_word_is_lost(words):
    finding = Finding(Code.COMPILE_ERROR, Severity.ERROR, Location("k.cu", 1), "").saying(words)
    assert len(finding.message) <= 160 and "\n" not in finding.message
    assert set(words.split()) <= set(finding.text.split())


def test_a_quotation_is_not_taken_for_two_sentences():
    words = f'static assertion failed with "Too wide. {"Use less " * 20}"'
    finding = Finding(Code.COMPILE_ERROR, Severity.ERROR, Location("k.cu", 1), "").saying(words)
    assert (finding.message[-1], finding.details) == ("…", (words,))


def test_a_terminal_gets_all_of_a_long_compile_error_once(run, tmp_path):
    words = "word " * 50 + "end"
    write(tmp_path, {"k.cu": f"#error {words}\n"})
    for form in ("text", "concise", "markdown"):
        output = run("check", "k.cu", f"--format={form}", status=1).stdout
        assert words in output and (form == "markdown" or output.count("word") == 50)


@pytest.mark.parametrize("name", ["hopper", "MI300", "sm_130"])
def test_no_card_is_suggested_for_what_is_no_slip(name):
    assert "give one such as" in misspelt([name])[name]


def test_a_long_name_leaves_room_for_the_advice(run_json, tmp_path):
    name = "Long" * 100
    kernel = "template <class T> __global__ void __launch_bounds__(256) k(float* p) { p[threadIdx.x] = 1; }"
    write(tmp_path, {"k.cu": f"struct {name};\n{kernel}\nvoid run(float* p) {{ k<{name}><<<1, 512>>>(p); }}"})
    [finding] = run_json("check", "k.cu", "--arch=sm_90", status=1)["diagnostics"]
    assert finding["message"].endswith("raise the bound.") and f"Instance: k<{name}>" in finding["details"]


@pytest.mark.parametrize(
    ("written", "meant", "column"),
    [('"RTX 4009"', "RTX 4090", 9), ('["sm_80", "H10O"]', "H100", 19), ('"sm90x"', "sm_90", 9)],
)
def test_a_misspelt_card_is_reported_on_its_line(run_json, tmp_path, written, meant, column):
    write(tmp_path, {"k.cu": SCALE, "warpgauge.toml": f'gpu = "off"\narch = {written}\n'})
    report = run_json("check", "k.cu", status=2)
    [finding] = report["diagnostics"]
    assert (finding["path"], finding["line"], finding["column"]) == (
        str(tmp_path / "warpgauge.toml"),
        2,
        column,
    )
    assert said(finding).endswith(f"did you mean '{meant}'?")
    assert [each["accuracy"] for each in report["kernels"]] == ["approximate"]


def test_ranges_in_the_millions_are_left_out(run_json, tmp_path):
    launches = (
        "void run(float* p, int n, int block) { scale<<<n * 32, 256>>>(p, 2); scale<<<1, block>>>(p, 2); }"
    )
    write(tmp_path, {"k.cu": f"{SCALE}\n{launches}"})
    assert [each["works_for"] for each in run_json("check", "k.cu")["launches"]] == [
        [],
        ["block from 1 to 1,024"],
    ]
