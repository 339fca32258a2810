from pathlib import Path

import pytest

import warpgauge
from markers import CASES
from programs import write
from recorded_limits import predicted_rows
from warpgauge.views.editor.hint import kernel_hint

FRAMED = """__global__ void k(float* p, int i) { volatile float a[100000]; a[i] = 1; p[0] = a[i + 1]; }
void run(float* p) { k<<<1, 1>>>(p, 1); }"""
# Compiled only: the bad launch would never end.
HANDING_OVER = """__global__ void __launch_bounds__(384, 1) k(float* p) {
    if (__shfl_sync(~0u, threadIdx.x / 128, 0) == 0) {
        asm volatile("setmaxnreg.dec.sync.aligned.u32 40;");
        p[threadIdx.x] = 1;
    } else {
        asm volatile("setmaxnreg.inc.sync.aligned.u32 COUNT;");
        p[threadIdx.x] *= 2;
    }
}
"""
LAUNCH = "void run(float* p) { k<<<132, 384>>>(p); }"


def failures(report):
    return [(f.location.line, f.severity) for f in report.diagnostics if f.code == "launch-will-fail"]


def test_verdicts_are_those_of_an_h100():
    record = Path(__file__).parents[2] / "data" / "h100-limits.csv"
    assert predicted_rows("H100") == record.read_text().splitlines()[1:]


@pytest.mark.parametrize(
    ("gpu", "severities"),
    [
        ("H100", ["error"]),
        ("H200", []),
        ("sm_90", ["warning"]),
        ("sm_80", ["error"]),
        ("RTX 4060", ["error"]),
    ],
)
def test_a_reservation_is_an_error_only_if_no_gpu_that_is_meant_has_room(tmp_path, gpu, severities):
    report = warpgauge.analyze(write(tmp_path, {"k.cu": FRAMED}), gpu)
    assert failures(report) == [(2, each) for each in severities]


@pytest.mark.parametrize(
    ("count", "launch", "expected"),
    [(240, LAUNCH, [(10, "error")]), (240, "", [(1, "warning")]), (232, LAUNCH, []), (232, "", [])],
)
def test_setmaxnreg_must_fit_the_block(tmp_path, count, launch, expected):
    path = write(tmp_path, {"k.cu": HANDING_OVER.replace("COUNT", str(count)) + launch})
    assert failures(warpgauge.analyze(path, "sm_90a")) == expected


@pytest.mark.parametrize("flag", ["-G", "-rdc=true"])
def test_a_grid_sync_is_found_however_it_is_compiled(flag):
    report = warpgauge.analyze(CASES / "launches" / "grid_syncs.cu", "sm_90", flags=[flag])
    assert failures(report) == [(16, "error"), (17, "error"), (18, "warning")]


@pytest.mark.parametrize(
    ("call", "blocks", "shown"),
    [
        ("", 8, "100% @256"),
        ("cudaFuncSetAttribute(k, cudaFuncAttributePreferredSharedMemoryCarveout, 0);", 1, "13% @256"),
        ("cudaFuncSetAttribute(k, cudaFuncAttributePreferredSharedMemoryCarveout, 25);", 3, "38% @256"),
        ("cudaFuncSetCacheConfig(k, cudaFuncCachePreferL1);", 1, "13% @256"),
    ],
)
def test_the_carveout_counts_in_occupancy(tmp_path, call, blocks, shown):
    text = f"""__global__ void k(float* p) {{ __shared__ float s[4096]; s[threadIdx.x] = p[0]; p[1] = s[1]; }}
void run(float* p) {{ {call} k<<<1024, 256>>>(p); }}"""
    report = warpgauge.analyze(write(tmp_path, {"k.cu": text}), "sm_90")
    assert [each.blocks_per_sm for each in report.launches] == [blocks]
    assert kernel_hint(report.kernels, report.launches).label.endswith(shown)
