"""Races, overruns and the like: the cases of cases/hazards, their fixes, and what is not checked."""

import re

import pytest

import warpgauge
from markers import CASES, analyzed, programs
from programs import write
from reports import is_short_and_whole
from warpgauge.base.jobs import Job
from warpgauge.checks.check import Phase
from warpgauge.checks.registry import checks_of, fixes_for
from warpgauge.engine.analyzer import Analyzer
from warpgauge.features.tune.measuring import measured_options
from warpgauge.model import Snapshot
from warpgauge.source.edits.changes import applied
from warpgauge.source.shared_arrays import element_at
from warpgauge.views.formats.as_json import report_json

pytestmark = pytest.mark.quick

CODES = {"not-checked", "compile-error", *(check.code for check in checks_of(Phase.SIMULATED))}


def hazards(report):
    return [each for each in report.diagnostics if each.code in CODES]


@programs("hazards")
def test_cases(path):
    """A marker is a code, and words of its message or details."""
    report, expected = analyzed(path)
    found = hazards(report)
    assert [(each.location.line, each.code) for each in found] == [
        (line, text.split()[0]) for line, text in expected.items()
    ]
    for finding, text in zip(found, expected.values(), strict=True):
        assert text.partition(" ")[2] in finding.text.replace("`", "")
        assert is_short_and_whole(finding), finding.text


@programs("hazards")
@pytest.mark.parametrize("flags", [["-G"], ["-arch=sm_80", "--use_fast_math"]], ids=["debug", "fast"])
def test_other_code_of_a_correct_kernel_gets_no_finding(path, flags):
    report, expected = analyzed(path, *flags)
    starts = sorted({kernel.line for kernel in report.kernels})

    def kernel_at(line):
        return max((start for start in starts if start <= line), default=0)

    wrong = {kernel_at(line) for line in expected}
    assert bool(hazards(report)) == bool(expected)
    assert [each.text for each in hazards(report) if kernel_at(each.location.line) not in wrong] == []


def kernel(body, launch="1, 128", parameters="float* p"):
    arguments = ", ".join(["p", "8192"][: parameters.count(",") + 1])
    lines = "".join(f"    {line}\n" for line in ["__shared__ float s[128];", *body.split("\n")])
    run = f"void run(float* p) {{ k<<<{launch}>>>({arguments}); }}"
    return f"__global__ void k({parameters}) {{\n{lines}}}\n{run}\n"


def fixes(tmp_path, text, name="k.cu"):
    """The text after each fix of its one finding, or why the fix is refused."""
    path, analyzer = tmp_path / name, Analyzer()
    path.write_bytes(text.encode())
    analysis = analyzer.analyze(Snapshot(str(path), options={"arch": ["sm_90"]}))
    (finding,) = hazards(analysis.report)
    proposals = fixes_for(finding, analysis.report, analysis.text_of)
    options = measured_options(analyzer, analysis, proposals, Job())
    return [each.objection or applied(analysis.text_of(str(path)), each.proposal.edits) for each in options]


STORE, T = "s[threadIdx.x] = p[threadIdx.x + i];", "threadIdx.x"
TURN = f"for (int i = 0; i < 512; i += 128) {{\n    {STORE}\n%s    p[{T} + i] = s[127 - {T}];%s\n}}"


@pytest.mark.parametrize(
    "corrected",
    [
        f"s[{T}] = p[{T}];\n<__syncthreads();\n>// Reversed.\nif ({T} < 64)\n    p[{T}] = s[127 - {T}];",
        TURN % ("    __syncthreads();\n", "  // reversed<\n    __syncthreads();>"),
        TURN % ("<    __syncthreads();\n>", "<\n    __syncthreads();>"),
        f"if ({T} < 32) {{\n    s[{T}] = p[{T}];\n<    __syncwarp();\n>    p[{T}] = s[31 - {T}];\n}}",
    ],
    ids=["above a comment", "at the end of a turn", "both", "within a warp"],
)
@pytest.mark.parametrize("newline", ["\n", "\r\n"], ids=["lf", "crlf"])
def test_a_fix_inserts_the_barriers(tmp_path, corrected, newline):
    """What the fix adds stands between < and >."""
    wrong = re.sub(r"<(?=\s*__sync)[^>]*>", "", corrected)
    right = re.sub(r"<(?=\s*__sync)([^>]*)>", r"\1", corrected)
    assert fixes(tmp_path, kernel(wrong).replace("\n", newline)) == [kernel(right)]


@pytest.mark.parametrize(
    "body",
    [
        f"int t = {T};\nif (t < n) {{\n    s[t] = p[t];\n    p[t] = s[t ^ 32];\n}}",
        f"s[{T}] = p[{T}];\n__syncthreads();\ns[{T}] += s[127 - {T}];\n__syncthreads();\n*p = s[{T} / 2];",
    ],
    ids=["some threads may not come", "one statement"],
)
def test_no_barrier_is_offered_where_none_would_do(tmp_path, body):
    assert fixes(tmp_path, kernel(body, parameters="float* p, int n")) == []


def test_a_barrier_that_some_threads_would_skip_is_refused(tmp_path):
    turn = f"    if ({T} % 3 == i) continue;\n    s[{T}] = p[i];\n    p[{T} + 8] = s[{T} ^ 33];"
    loop = f"for (int i = 0; i < 2; ++i) {{\n{turn}\n}}"
    body = f"s[{T}] = 0;\n__syncthreads();\n{loop}\n__syncthreads();\np[{T}] += s[0];"
    (objection,) = fixes(tmp_path, kernel(body))
    assert objection.startswith("some threads would never come to the barrier on line")


def test_a_barrier_that_data_may_keep_threads_from_is_refused(tmp_path):
    turn = f"    s[{T}] = p[i + {T}];\n    if (p[{T} + 4 * i] < 0) continue;\n    p[{T} + 8] = s[{T} ^ 32];"
    (objection,) = fixes(tmp_path, kernel(f"for (int i = 0; i < 2; ++i) {{\n{turn}\n}}\n*p = 0;"))
    assert "whether all threads come to" in objection


def test_a_fix_goes_between_two_uses_of_a_librarys_storage(tmp_path):
    text = (CASES / "hazards/common_bugs.cu").read_text()
    text = (
        "#include <cub/block/block_reduce.cuh>\n"
        + re.search(r"(?s)__global__ void moments\(.*?>>>.*?\}\n", text)[0]
    )
    assert fixes(tmp_path, text) == [text.replace("    float b =", "    __syncthreads();\n    float b =")]


@pytest.mark.parametrize(
    ("wrong", "right"),
    [
        (
            "int i = row * n;\nint j = i + 1;\np[j] = p[0] * 0.5f;",
            "long long i = (long long)row * n;\nlong long j = i + 1;\np[j] = p[0] * 0.5f;",
        ),
        ("p[row * n + 1] = p[0] * p[1];", "p[(long long)row * n + 1] = p[0] * p[1];"),
        ("p[row * n] = p[(int)(p[1] * 255)];", "p[(long long)row * n] = p[(int)(p[1] * 255)];"),
        (
            "int i = row * n;\nunsigned hash = i * 2654435761u;\np[i] = hash >> 24;",
            "long long i = (long long)row * n;\nunsigned hash = i * 2654435761u;\np[i] = hash >> 24;",
        ),
        ("float* own = p + row * n;\n*own = 1;", "float* own = p + (long long)row * n;\n*own = 1;"),
    ],
)
def test_a_fix_widens_the_index(tmp_path, wrong, right):
    before, after = (
        kernel(f"int row = blockIdx.x;\n{each}", "300000, 32", "float* p, int n") for each in (wrong, right)
    )
    assert fixes(tmp_path, before) == [after]


def test_a_kernel_in_a_python_string(tmp_path):
    code = kernel(f"s[{T}] = p[{T}];\np[{T}] = s[127 - {T}];").partition("void run")[0]
    text = f'import cupy\nk = cupy.RawKernel(r"""\nextern "C" {code}""", "k")\nk((1,), (128,), (0,))\n'
    (finding,) = hazards(warpgauge.analyze(write(tmp_path, {"k.py": text}), "sm_90"))
    assert (finding.code, finding.location.line, finding.related[0].location.line) == ("shared-race", 5, 6)
    assert "block 128, from the launch at line 9" in finding.text
    (fixed,) = fixes(tmp_path, text, "k.py")
    assert "    __syncthreads();\n    p[threadIdx.x]" in fixed


def test_opencl_is_advised_in_its_own_words(tmp_path):
    text = """__kernel void k(__global float* p) {
    __local float s[256];
    s[get_local_id(0)] = p[get_global_id(0)];
    p[get_global_id(0)] = s[get_local_size(0) - 1 - get_local_id(0)];
}
"""
    assert fixes(tmp_path, text, "k.cl") == [
        text.replace("    p[get_g", "    barrier(CLK_LOCAL_MEM_FENCE);\n    p[get_g")
    ]


def test_a_finding_moves_with_its_kernel(tmp_path):
    text = kernel(f"s[{T}] = p[{T}] + 3;\np[{T}] = s[127 - {T}];")
    for above in (0, 2):
        (finding,) = hazards(warpgauge.analyze(write(tmp_path, {"k.cu": "\n" * above + text}), "sm_90"))
        assert (finding.location.line, finding.related[0].location.line) == (3 + above, 4 + above)
        assert f"on line {4 + above}" in finding.message


ARRIVE = 'asm volatile("mbarrier.inval.b64 [%0];" ::"l"(s) : "memory");'


@pytest.mark.parametrize(
    ("body", "launch", "words"),
    [
        (
            f"s[{T}] = p[0];\n{ARRIVE}\np[{T}] = s[127 - {T}];",
            "1, 128",
            "races, unwritten reads and barriers, as it uses mbarrier",
        ),
        (
            f"for (unsigned x = 1; x; x = x * 1664525 + 1013904223) p[x] = s[{T}] = p[0];",
            "1, 128",
            "its later part, as it is too long to follow",
        ),
        (
            f"s[{T}] = p[0];\n__syncthreads();\np[{T}] = s[(int)p[1]];",
            "1, 128",
            "shared accesses whose index comes from data",
        ),
        (
            f"if (p[{T}] > 0) __syncthreads();\n*p = 1;",
            "1, 128",
            "whether all threads come to 1 of its barriers and shuffles, as data decide that",
        ),
        (
            "(*(void (**)(float*))p)(s);",
            "1, 128",
            "the functions that it calls through a pointer or in other files",
        ),
        (f"p[{T}] = 1;", "1, (int)p[0]", "what depends on the block's size, which is not known"),
    ],
    ids=["mbarrier", "work", "data", "barrier", "call", "block"],
)
def test_what_is_not_checked_is_named_and_is_no_finding(tmp_path, body, launch, words):
    report = warpgauge.analyze(write(tmp_path, {"k.cu": kernel(body, launch)}), "sm_90")
    assert hazards(report) == []
    assert report_json(report)["kernels"][0]["hazards_not_checked"] == (words,)


@pytest.mark.parametrize(
    ("declaration", "size", "element"),
    [
        ("__shared__ float s[64];", 256, "s[33]"),
        ("__shared__ double a[3], s[N][N];", 128 * 16, "s[1][0]"),
        ("__shared__ __align__(16) float s[ROWS][WIDTH + 1];", 544, "s[1][16]"),
        ("[[maybe_unused]] __shared__ float s[N];", 256, "s[33]"),
        ("__shared__ __attribute__((aligned(16))) float s[N];", 256, "s[33]"),
        ("__shared__ T s[8];", 1056, "s[1]"),
        ("extern __shared__ unsigned char s[];", None, "s[132]"),
        ("__shared__ T s[N];", 256, None),
    ],
)
def test_an_offset_is_named_as_an_element(declaration, size, element):
    text = f"#define WIDTH 16\n__global__ void k() {{\n{declaration}\n}}\n"
    assert element_at(text, 4, "s", size, 132) == element
