import pytest

import warpgauge
from programs import EXPECTED, PROGRAMS, figures, plain_nvcc, ring, write


@pytest.mark.parametrize(
    "case", EXPECTED, ids=lambda case: " ".join([case["file"], case["arch"], *case["flags"]])
)
def test_figures_are_nvccs(case, monkeypatch):
    monkeypatch.chdir(PROGRAMS)
    report = warpgauge.analyze(case["file"], case["arch"], flags=case["flags"])
    found = {
        k.name: (
            k.path,
            k.line,
            k.registers,
            k.stack_bytes,
            k.spill_store_bytes,
            k.spill_load_bytes,
            k.static_shared_bytes,
        )
        for k in report.kernels
    }
    assert found == {
        k["name"]: (
            str(PROGRAMS / k.get("file", case["file"])),
            k["line"],
            k["registers"],
            k["stack_bytes"],
            k["spill_store_bytes"] + k.get("callee_spill_store_bytes", 0),
            k["spill_load_bytes"] + k.get("callee_spill_load_bytes", 0),
            k["static_shared_bytes"],
        )
        for k in case["kernels"]
    }
    assert {kernel.accuracy for kernel in report.kernels} == {"exact"}
    assert [{"name": t.name, "line": t.line} for t in report.not_instantiated] == case.get(
        "not_instantiated", []
    )
    errors = [finding.location.line for finding in report.diagnostics if finding.code == "compile-error"]
    assert errors == ([case["nvcc_error_line"]] if "nvcc_error_line" in case else [])


SOURCE = """\
#include <cub/device/device_reduce.cuh>
#define MAKE(name) __global__ void name(int* p) { *p = 1; }
namespace sim { namespace {
template <typename T, int N>
__global__ void
__launch_bounds__(128, 2)
relax(T* p,
      int n) { __shared__ T s[N]; s[threadIdx.x] = p[n]; __syncthreads(); p[0] = s[n]; }
} }
__constant__ float table[100];
extern "C" __global__ void plain(float* p) { *p = table[threadIdx.x]; }
__global__ void twice(int* p) { *p = 1; }
static __global__ void twice(float* p) { *p = 1; }
MAKE(made)
template <class F> __global__ void unused(F f) {}
#if 0
template <class F> __global__ void compiled_out(F f) {}
#endif
void run(float* p, size_t bytes) {
    sim::relax<float, 8><<<1, 8>>>(p, 1);
    twice<<<1, 1>>>(p);
    cub::DeviceReduce::Sum(p, bytes, p, p, 100);
}
"""


def test_each_kernel_lands_on_the_line_of_its_name(tmp_path):
    path = write(tmp_path, {"k.cu": SOURCE})
    report = warpgauge.analyze(path, "sm_90")
    assert [(k.name, k.line) for k in report.kernels] == [
        ("sim::(anonymous namespace)::relax<float, 8>", 7),
        ("plain", 11),
        ("twice", 12),
        ("twice", 13),
        ("made", 14),
    ]
    assert [(t.name, t.line) for t in report.not_instantiated] == [("unused", 15)]
    relax, plain = report.kernels[:2]
    assert (relax.barriers, relax.bounds.max_threads, relax.bounds.min_blocks, relax.max_block) == (
        1,
        128,
        2,
        128,
    )
    assert plain.constant_bytes == 400
    own = [value for name, value in plain_nvcc(path).items() if "cub" not in name]
    assert sorted(figures(report).values()) == sorted(own)


@pytest.mark.quick
def test_a_virtual_functions_spills_are_charged_only_to_its_callers(tmp_path):
    virtual = ring("relax").replace("__global__", "__device__ __noinline__ virtual")
    source = f"""struct Ring {{\n{virtual}}};
__global__ void make(Ring** out) {{ *out = new Ring; }}
__global__ void use(Ring** ring, float* p) {{ (*ring)->relax(p, 8); }}"""
    report = warpgauge.analyze(write(tmp_path, {"k.cu": source}), "sm_90", flags=["-maxrregcount=24"])
    assert [(kernel.name, bool(kernel.callee_spills)) for kernel in report.kernels] == [
        ("make", False),
        ("use", True),
    ]
