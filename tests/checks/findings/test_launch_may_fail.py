import pytest

from programs import write
from projects import analyze

pytestmark = pytest.mark.quick
KERNEL = "#include <algorithm>\n__global__ void __launch_bounds__(512) k(float* p) { p[0] = 1; }\n"


@pytest.mark.parametrize(
    ("body", "words"),
    [
        (
            "k<<<1, n > 1024 ? 1024 : n>>>(p);",
            "1024 threads on sm_90: its __launch_bounds__ allow at most 512",
        ),
        ("k<<<1, n > 3 ? 1024 : 64>>>(p);", "That happens when n > 3."),
        ("int sizes[] = {64, 1024}; for (int t : sizes) k<<<1, t>>>(p);", "comes from the list sizes."),
        ("\n// warpgauge: assume(n = 1..600)\nk<<<1, n>>>(p);", "This assumes n = 1..600, as line 4 says."),
    ],
)
def test_it_says_where_the_value_comes_from(tmp_path, body, words):
    report = analyze(write(tmp_path, {"k.cu": f"{KERNEL}void run(float* p, int n) {{ {body} }}\n"}), "sm_90")
    [finding] = report.diagnostics
    assert (finding.code, finding.severity) == ("launch-may-fail", "warning")
    assert words in finding.text


def test_an_unknown_value_gets_the_range_that_works(tmp_path):
    body = """void run(float* p, int rows, int n, const float* end) {
    k<<<dim3(1, rows), 128>>>(p);
    k<<<64, (n + 63) / 64>>>(p);
    k<<<1, dim3(rows, n)>>>(p);
}"""
    report = analyze(write(tmp_path, {"k.cu": KERNEL + body}), "sm_90")
    assert not report.diagnostics
    assert [each.works_for for each in report.launches] == [
        ("rows from 1 to 65,535",),
        ("n from 1 to 32,768",),
        (),
    ]


def test_an_opt_in_in_a_cpp_file_leaves_a_warning(tmp_path):
    files = {
        "k.cu": "__global__ void k(float* p) { extern __shared__ float s[]; p[1] = s[1]; }\n"
        "void run(float* p) { k<<<1, 256, 65536>>>(p); }\n",
        "main.cpp": "void k(float*);\nint main() { cudaFuncSetAttribute(k, attribute, 65536); }\n",
    }
    [finding] = analyze(write(tmp_path, files), "sm_90").diagnostics
    assert finding.severity == "warning"
    assert "main.cpp may set" in finding.text


def test_the_callers_limit_excludes_a_launch_for_a_larger_gpu(tmp_path):
    source = """__global__ void k(float* p) { extern __shared__ float s[]; p[1] = s[1]; }
void run(float* p, size_t room, bool is_large) {
    cudaFuncSetAttribute(k, cudaFuncAttributeMaxDynamicSharedMemorySize, 200000);
    if (room >= 200000) k<<<1, 256, 200000>>>(p);
    if (is_large) k<<<1, 256, 200000>>>(p);
}"""
    assert not analyze(write(tmp_path, {"k.cu": source}), "sm_86").diagnostics
