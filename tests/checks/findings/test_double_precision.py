import pytest

from markers import CASES
from programs import write
from projects import analyze
from warpgauge.checks.registry import fixes_for
from warpgauge.source.edits.changes import applied

SOURCE = (CASES / "findings" / "doubles.cu").read_text()


def test_the_fixes_leave_no_double(tmp_path):
    report = analyze(path := write(tmp_path, {"k.cu": SOURCE}), "sm_86")
    fixes = [fix for each in report.diagnostics for fix in fixes_for(each, report, lambda _: SOURCE)]
    path.write_text(
        applied(SOURCE, sorted((edit for fix in fixes for edit in fix.edits), key=lambda e: e.start))
    )
    fixed = analyze(path, "sm_86")
    assert not fixed.diagnostics
    assert [k.traits.double_instructions for k in fixed.kernels if k.name == "dragged"] == [0]


def test_a_gpu_with_fast_doubles_gets_none(tmp_path):
    assert not analyze(write(tmp_path, {"k.cu": SOURCE}), "sm_90").diagnostics


MEANT = """#include <cstdio>
#include "k.h"
struct Weights { double w; };
__constant__ double table[4];
__global__ void member(float* y, Weights p) { y[0] = 0.3 * y[0] * p.w; }
__global__ void constant(float* y) { y[0] = 0.3 * y[0] * table[1]; }
__global__ void alias(float* y) { wide sum = 0; for (int i = 0; i < 9; ++i) sum += 0.3 * y[i]; y[0] = sum; }
__global__ void printed(float* y) { printf("%f", 100.1 * y[0]); }
__global__ void tiny(float* y) { y[0] = y[0] * 1e-60 * y[1] * 1e70; }
__global__ void integers(int* y) { y[0] = ceil(y[0] / 3.0); }
__global__ void either(real* y) { y[0] = 0.3 * y[0]; }
__global__ void from_header(float* y) { y[0] = sqrt(y[0]) * TAU; }
__global__ void calls(float* y) { y[0] = sqrt(y[0]) + pow(y[1], 3) + pow(y[2], 5); }
template <class T> __global__ void both(T* y) { y[0] = 0.3 * y[0]; }
template __global__ void both(float*);
template __global__ void both(double*);
"""
HEADER = """#define TAU 6.283
using wide = double;
#ifdef PRECISE
typedef double real;
#else
typedef float real;
#endif
"""


@pytest.mark.parametrize("arch", ["sm_86", "sm_120"])
def test_doubles_that_are_meant_get_none_and_the_true_cause_is_named(tmp_path, arch):
    write(tmp_path, {"k.cu": MEANT, "k.h": HEADER})
    report = analyze(tmp_path / "k.cu", arch)
    text_of = {str(tmp_path / "k.cu"): MEANT, str(tmp_path / "k.h"): HEADER}.__getitem__
    found = {
        each.location.line: [edit.text for fix in fixes_for(each, report, text_of) for edit in fix.edits]
        for each in report.diagnostics
        if each.code == "double-precision"
    }
    assert found == {11: ["0.3f"], 12: ["float(TAU)"], 13: ["powf", "powf"], 14: []}


def test_one_fix_compiles_where_types_must_agree_and_calls_are_qualified(tmp_path):
    source = """#include <cuda/std/cmath>
template <class T> __device__ T larger(T a, T b) { return a > b ? a : b; }
namespace own { __device__ float pow(float x, int) { return x * x; } }
__global__ void k(float* y) {
    y[0] = larger(pow(y[0], 3), 0.1) + own::pow(y[1], 2) + cuda::std::pow(y[2], 0.7);
}
"""
    report = analyze(path := write(tmp_path, {"k.cu": source}), "sm_86")
    [fix] = [fix for each in report.diagnostics for fix in fixes_for(each, report, lambda _: source)]
    path.write_text(applied(source, fix.edits))
    assert [each.traits.double_instructions for each in analyze(path, "sm_86").kernels] == [0]
