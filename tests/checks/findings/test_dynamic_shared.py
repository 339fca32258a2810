import pytest

import warpgauge
from programs import write
from warpgauge.checks.registry import fixes_for
from warpgauge.source.edits.changes import applied

KERNELS = """
template <class T> __global__ void any(T* p) { extern __shared__ char raw[]; ((T*)raw)[threadIdx.x] = *p; }
__global__ void flip(float* p) { extern __shared__ float t[]; t[threadIdx.x] = *p; }
__global__ void more(float* p, int n) { extern __shared__ float t[]; t[threadIdx.x] = t[n] + *p; }
__global__ void none(float* p) { p[threadIdx.x] = 1; }
template <class T> void both(T* p) { any<<<1, 64, 64>>>(p); }
"""


def fixed(tmp_path, launch):
    """The finding's severity, and the launch after each of its fixes."""
    text = f"{KERNELS}void run(float* p, double* d, int n, void** a) {{\n{launch};\n}}\n"
    report = warpgauge.analyze(write(tmp_path, {"k.cu": text}), "sm_90")
    (finding,) = report.diagnostics
    assert finding.code == "dynamic-shared"
    texts = [applied(text, each.edits) for each in fixes_for(finding, report, lambda _: text)]
    for each in texts:
        assert not warpgauge.analyze(write(tmp_path, {"k.cu": each}), "sm_90").diagnostics
    return finding.severity, [each.split("\n")[-3].removesuffix(";") for each in texts]


@pytest.mark.parametrize(
    ("launch", "right"),
    [
        ("flip<<<1, 64>>>(p)", "flip<<<1, 64, 64 * sizeof(float)>>>(p)"),
        ("flip<<<1, 64, 0, 0>>>(p)", "flip<<<1, 64, 64 * sizeof(float), 0>>>(p)"),
        ("flip<<<1, 64, 60 + 4>>>(p)", "flip<<<1, 64, (60 + 4) * sizeof(float)>>>(p)"),
        ("flip<<<1, n, n>>>(p)", "flip<<<1, n, n * sizeof(float)>>>(p)"),
        ("any<<<1, 64, 64>>>(d)", "any<<<1, 64, 64 * 8>>>(d)"),
        ("cudaLaunchKernel(flip, 1, 64, a, 64)", "cudaLaunchKernel(flip, 1, 64, a, 64 * sizeof(float))"),
    ],
)
def test_a_fix_gives_enough(tmp_path, launch, right):
    assert fixed(tmp_path, launch) == ("warning", [right])


@pytest.mark.parametrize(
    "launch", ["more<<<1, 64>>>(p, n)", "both(p); both(d)", "flip<<<1, n ? 64 : 128>>>(p)"]
)
def test_no_fix_where_one_size_may_not_do(tmp_path, launch):
    assert fixed(tmp_path, launch) == ("warning", [])


def test_unused_bytes_are_information(tmp_path):
    assert fixed(tmp_path, "none<<<999, 64, 32768>>>(p)") == ("information", ["none<<<999, 64, 0>>>(p)"])


def test_a_callee_in_another_file_may_use_the_bytes(tmp_path):
    text = "__device__ void far();\n__global__ void k() { far(); }\nvoid run() { k<<<999, 64, 32768>>>(); }\n"
    report = warpgauge.analyze(write(tmp_path, {"k.cu": text}), "sm_90", flags=["-rdc=true"])
    assert report.launches and "dynamic-shared" not in [each.code for each in report.diagnostics]
