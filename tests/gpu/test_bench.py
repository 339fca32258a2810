"""On a real GPU. Every kernel here ends by itself."""

import pytest
from pygls.exceptions import JsonRpcException

from programs import PROGRAMS, write
from warpgauge.base.jobs import Job
from warpgauge.engine.analyzer import Analyzer
from warpgauge.features.bench.benchmark import benchmark, time_kernel
from warpgauge.model import Snapshot, WarpgaugeError
from warpgauge.occupancy.calculator import Footprint

SAXPY = """\
// warpgauge: bench(n = 1 << 20, a = 2.5, x = float[n] random, y = float[n] random) threads(n)
__global__ void saxpy(int n, float a, const float* x, float* y) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) y[i] += a * x[i];
}
"""
FAULTS_AT_64 = """\
// warpgauge: bench(out = int[1], nowhere = null) threads(1) blocks(32, 64, 128)
__global__ void k(int* out, int* nowhere) { *(blockDim.x == 64 ? nowhere : out) = 1; }
"""


def timings_of(tmp_path, source, **options):
    analysis = Analyzer().analyze(Snapshot(str(write(tmp_path, {"k.cu": source})), options=options))
    result = benchmark(analysis, analysis.report.kernels[0], Job())
    return {timing.block: timing for timing in result.timings}, result


def test_every_size_is_timed_from_the_same_input(gpu, tmp_path):
    timings, result = timings_of(tmp_path, SAXPY)
    assert {32, 96, 256, 1024} <= timings.keys() and result.recommended.block == 256
    for block, timing in timings.items():
        assert (timing.failure, timing.wrong) == (None, None)
        assert timing.median_us > 0 and timing.spread_us >= 0
        assert timing.occupancy == Footprint.of(result.kernel).at(block).occupancy
    assert result.notes == ()


def test_arguments_arrive_as_written(gpu, tmp_path):
    source = """\
#include <cuda_bf16.h>
#include <cuda_fp16.h>
struct View { char tag; const short* data; double scale; };
// warpgauge: bench(flag = true, big = 1 << 40, h = 1.5, view = {char(-3), short[8] iota, double(0.25)},
//     b = bfloat16[4] -2, v = uint2[3] random(7, 8), corner = {float(1), float(2)}, none = null)
//     threads(100, 50) blocks(16x4) shared(60000)
__global__ void k(bool flag, long long big, __half h, View view, __nv_bfloat16* b, uint2* v, float2 corner,
                  void* none) {
    extern __shared__ char room[];
    room[59999] = 1;
    if (!(flag && big == 1ll << 40 && float(h) == 1.5f && view.tag == -3 && view.data[7] == 7 &&
          view.scale == 0.25 && float(b[3]) == -2 && v[2].y == 7 && corner.y == 2 && !none &&
          gridDim.x == 7 && gridDim.y == 13 && blockDim.y == 4)) __trap();
}
"""
    assert timings_of(tmp_path, source)[0][64].failure is None
    assert timings_of(tmp_path, source.replace("h = 1.5", "h = 2.5"))[0][64].failure


def test_a_size_that_changes_the_result_is_flagged_and_never_best(gpu, tmp_path):
    source = """\
// warpgauge: bench(n = 1 << 16, out = int[n]) threads(n)
__global__ void k(int n, int* out) {
    int i = blockIdx.x * 128 + threadIdx.x;
    if (i < n) out[i] = i;
}
void run(int* out) { k<<<512, 128>>>(1 << 16, out); }
"""
    timings, result = timings_of(tmp_path, source)
    assert result.reference.block == 128 and not result.best.wrong
    assert "out differs" in timings[256].wrong and timings[128].wrong is None


def test_rounding_is_no_difference_and_chance_is_not_compared(gpu, tmp_path):
    source = """\
// warpgauge: bench(n = 4096, x = float[n] random, sum = float[1], when = long[1]) threads(n)
__global__ void k(int n, const float* x, float* sum, long* when) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) atomicAdd(sum, x[i]);
    if (i == 0) *when = clock64();
}
"""
    timings, result = timings_of(tmp_path, source)
    assert not any(timing.wrong for timing in timings.values())
    assert result.notes[0].endswith(": when.")


def test_a_write_past_a_buffer_is_flagged(gpu, tmp_path):
    timings, _ = timings_of(tmp_path, SAXPY.replace("if (i < n) ", ""))
    assert timings[96].wrong == "wrote past the end of y" and timings[128].wrong is None


def test_a_fault_costs_one_size(gpu, tmp_path):
    timings, _ = timings_of(tmp_path, FAULTS_AT_64)
    assert "illegal memory access" in timings[64].failure
    assert timings[32].median_us and timings[128].median_us and not timings[128].wrong


def test_the_time_limit_costs_one_size(gpu, tmp_path):
    source = """\
// warpgauge: bench(out = int[1]) threads(1) blocks(32, 64, 128)
__global__ void k(int* out) {
    unsigned long long start, now;
    asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(start));
    for (int turn = 0; blockDim.x == 64 && turn < 20000; ++turn) {
        __nanosleep(1000000);
        asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now));
        if (now - start > 8000000000ull) break;
    }
    *out = 1;
}
"""
    timings, _ = timings_of(tmp_path, source, gpu_timeout_s=5)
    assert "stopped after 5 s" in timings[64].failure and timings[128].median_us


def test_buffers_that_do_not_fit_are_refused(gpu, tmp_path):
    with pytest.raises(WarpgaugeError, match="MiB free"):
        timings_of(tmp_path, SAXPY.replace("x = float[n]", "x = float[1 << 44]"))


@pytest.mark.parametrize(
    ("attribute", "blocks"), [("__cluster_dims__(4)", 8), ("__block_size__((128, 1, 1), (2, 1, 1))", 6)]
)
def test_a_grid_of_clusters_is_rounded_up(hopper, tmp_path, attribute, blocks):
    source = f"""\
// warpgauge: bench() threads(5 * 128) blocks(128)
__global__ void {attribute} k() {{ if (gridDim.x != {blocks} || blockDim.x != 128) __trap(); }}
"""
    assert timings_of(tmp_path, source)[0][128].failure is None


def test_one_size_of_one_build_can_be_timed(gpu, tmp_path):
    build = Analyzer().analyze(Snapshot(str(write(tmp_path, {"k.cu": SAXPY})))).code_for()
    assert time_kernel(build, build.kernels[0], SAXPY, 128, Job()).median_us > 0


def test_the_command_takes_options_and_runs_linked_code(gpu, cli):
    given = ["--arg", "state=float[85 * 4096] random", "--arg", "energy=float[4096], steps=4"]
    given += ["--threads", "4096", "--block", "128,1024", "--format", "json", "--", "-rdc=true"]
    done = cli("bench", PROGRAMS / "rdc" / "kernel.cu", "--kernel", "update_cells", *given)
    assert (done.returncode, done.json["best_block"]) == (1, 128)
    assert done.json["timings"][1]["failure"] == "cannot launch: registers"


async def test_the_editor_runs_a_kernel_only_on_request_and_survives_its_fault(gpu, start, tmp_path):
    editor = await start()
    uri = editor.open(write(tmp_path, {"k.cu": FAULTS_AT_64 + SAXPY + "\n"}))
    await editor.idle(uri)
    assert "✗ 64: an illegal memory access" in (await editor.command("bench", uri=uri, line=1))["text"]
    page = await editor.command("bench", uri=uri, line=5)
    assert page["title"] == "Benchmark of saxpy" and "Best: " in page["text"] and "█" in page["text"]
    with pytest.raises(JsonRpcException, match="in a kernel"):
        await editor.command("bench", uri=uri, line=7)
