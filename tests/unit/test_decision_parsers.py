import json
import subprocess
from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from programs import PROGRAMS
from warpgauge.base.files import normalized
from warpgauge.binary.containers import resources_in
from warpgauge.binary.cubin import read_cubin
from warpgauge.features.baseline.file import baseline_text, parsed
from warpgauge.model import WarpgaugeError
from warpgauge.model.baselines import Record, Section
from warpgauge.project.history import batch_texts
from warpgauge.source.edits.cap_slot import cap_slot
from warpgauge.source.edits.changes import applied
from warpgauge.source.edits.launches import statement_before
from warpgauge.source.launches import launch_sites
from warpgauge.source.signatures import signatures
from warpgauge.source.statements import statement_lines
from warpgauge.toolchain.discovery import find_nvcc

COUNTS = st.integers(0, 10**6)
RECORDS = st.builds(
    Record, COUNTS, st.none() | COUNTS, COUNTS, COUNTS, COUNTS, st.floats(0, 1), st.none() | st.text()
)
SECTIONS = st.builds(Section, st.text(), st.dictionaries(st.text(), RECORDS, max_size=3))
BASELINES = st.dictionaries(
    st.text(), st.dictionaries(st.sampled_from(["sm_80", "sm_90a"]), SECTIONS), max_size=3
)
JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=3),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.text(max_size=3), inner, max_size=2),
    max_leaves=4,
)
PIECES = (
    "__global__ void k ( ) { } ; :: CAP __launch_bounds__( __maxnreg__( , k<<<1,2,3>>>() if else : /*".split()
)
CODE = st.lists(st.sampled_from([*PIECES, "\n", "\n#define CAP __maxnreg__(8)\n"]), max_size=12).map(" ".join)


@given(BASELINES)
def test_a_baseline_reads_back(baseline):
    for encoding in ("utf-8", "utf-8-sig", "utf-16"):
        assert parsed(baseline_text(baseline).replace("\n", "\r\n").encode(encoding), "b") == baseline


@given(st.data())
def test_a_changed_baseline_is_read_or_refused(data):
    whole = json.loads(
        baseline_text({"k.cu": {"sm_90": Section("13", {"k()": Record(1, 2, 3, 4, 32, 0.5)})}})
    )
    table = whole
    while isinstance(table[key := data.draw(st.sampled_from(sorted(table)))], dict) and data.draw(
        st.integers(0, 4)
    ):
        table = table[key]
    table[key] = data.draw(JSON)
    for content in (json.dumps(whole).encode(), data.draw(st.binary())):
        with suppress(WarpgaugeError):
            baseline = parsed(content, "b")
            assert parsed(baseline_text(baseline).encode(), "b") == baseline


@given(st.lists(st.none() | st.text(st.characters(codec="utf-8", exclude_characters="\0"))), st.binary())
def test_gits_answers(texts, noise):
    def answer(text):
        return (
            b"HEAD:a b missing\n"
            if text is None
            else b"%s blob %d\n%s\n" % (b"a" * 40, len(text.encode()), text.encode())
        )

    found = batch_texts(b"".join(map(answer, texts)) + noise)
    assert found[: len(texts)] == [text and normalized(text) for text in texts]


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


@given(st.text(), st.integers(1, 255))
def test_resource_listings(noise, registers):
    assert (
        resources_in(f"{noise}\n Function k:\n  REG:{registers} STACK:UNKNOWN SHARED:8")["k"].registers
        == registers
    )


@given(CODE, CODE, st.booleans())
def test_edits_of_half_typed_code(head, body, is_capped):
    text = f"__global__ void {head} k() {{ {body} }}"
    for signature in signatures(text):
        slot = cap_slot(text, signature, is_capped, [])
        assert "__maxnreg__(77)" in applied(text, slot.edits("__maxnreg__(77)"))
        assert all(len(lines) for lines in statement_lines(text, signature.body))
    for site in launch_sites(text):
        assert site.span.of(text) in applied(text, statement_before(text, site, "first();"))


@pytest.mark.parametrize(
    ("code", "expected"),
    [
        ("{\n  k<<<1, 2>>>();", "{\n  f();\n  k<<<1, 2>>>();"),
        ("{ if (a) k<<<1, 2>>>(); else", "{ if (a) { f(); k<<<1, 2>>>(); } else"),
        ("{ CHECK(cudaLaunchKernel(k, 1, 2, 0, 3));", "{ f(); CHECK(cudaLaunchKernel(k, 1, 2, 0, 3));"),
        ("{ if (a) CHECK(cudaLaunchKernel(k, 1, 2, 0, 3));", None),
        ("{ for (;; k<<<1, 2>>>()) {}", None),
    ],
)
def test_a_statement_runs_only_when_its_launch_does(code, expected):
    assert applied(code, statement_before(code, launch_sites(code)[0], "f();")) == (expected or code)
