import subprocess

import pytest

from programs import ring, write
from projects import analyze
from warpgauge.toolchain.discovery import find_nvcc

ARRAY = "float a[52]; for (int i = 0; i < n; ++i) a[i] = p[i]; p[0] = a[n / 2];"
PRINT = 'printf("%d %f\\n", n, p[1]); assert(n);'
MATH = "p[2] = sinf(p[2]) + tan((double)p[3]) + pow((double)p[4], (double)p[5]);"
HEADERS = "#include <cassert>\n#include <cstdio>\n"
CALLEE = f"__device__ __noinline__ void callee(float* p, int n) {{ {ARRAY} }}\n"
CAP = "__maxnreg__(24)"


def kernel(name, body):
    return f"__global__ void {name}(float* p, int n) {{ {body} }}\n"


def spilling(name, body):
    return ring(name, attribute=CAP).replace("{\n", f"{{\n{{ float* p = cells; int n = steps; {body} }}\n", 1)


def sizes(path, *flags):
    report = analyze(path, "sm_90", flags=flags)
    assert not report.failures
    return {each.name: each.local_bytes for each in report.kernels}


@pytest.mark.parametrize("flags", [(), ("-G",), ("-rdc=true",)], ids=str)
def test_only_the_codes_own_variables_count(tmp_path, flags):
    bodies = {"plain": "p[0] = n;", "prints": PRINT, "math": MATH, "array": ARRAY, "calls": "callee(p, n);"}
    bodies["all"] = ARRAY + PRINT + MATH
    path = write(tmp_path, {"k.cu": HEADERS + CALLEE + "".join(kernel(*each) for each in bodies.items())})
    assert sizes(path, *flags) == {"plain": 0, "prints": 0, "math": 0, "array": 208, "calls": 208, "all": 208}


def test_a_spill_and_an_array_share_a_frame(tmp_path):
    bodies = {"alone": "", "array": ARRAY, "prints": PRINT, "math": MATH, "all": ARRAY + PRINT}
    path = write(tmp_path, {"k.cu": HEADERS + "".join(spilling(*each) for each in bodies.items())})
    assert all(each.spill_store_bytes for each in analyze(path, "sm_90").kernels)
    assert sizes(path) == {"alone": 0, "array": 208, "prints": 0, "math": 0, "all": 208}


def test_a_callee_in_another_file(tmp_path):
    calling = "__device__ void callee(float*, int);\n" + kernel("k", "callee(p, n);")
    assert sizes(write(tmp_path, {"k.cu": calling, "callee.cu": CALLEE}), "-rdc=true") == {"k": 208}


def test_a_size_that_is_chosen_at_run_time_is_not_known(tmp_path):
    body = ARRAY + "float* b = (float*)alloca(n); for (int i = 0; i < n; ++i) b[i] = p[i]; p[1] = b[n / 2];"
    assert sizes(write(tmp_path, {"k.cu": kernel("k", body)})) == {"k": None}


@pytest.mark.parametrize(
    ("form", "extra", "expected"),
    [
        ("ptx", PRINT, {"array": 208, "spills": 0, "both": None, "extra": 0}),
        ("cubin", "", {"array": 208, "spills": 0, "both": None, "extra": 0}),
        ("cubin", PRINT, {"array": None, "spills": 0, "both": None, "extra": None}),
        ("cubin", "p[0] = sin((double)p[0]);", {"array": None, "spills": 0, "both": None, "extra": None}),
    ],
)
def test_what_is_already_built(tmp_path, form, extra, expected):
    text = kernel("array", ARRAY) + spilling("spills", "") + spilling("both", ARRAY) + kernel("extra", extra)
    source, built = write(tmp_path, {"k.cu": HEADERS + text}), tmp_path / f"k.{form}"
    subprocess.run([find_nvcc(), f"-{form}", "-arch=sm_90", source, "-o", built], check=True)
    assert sizes(built) == expected
