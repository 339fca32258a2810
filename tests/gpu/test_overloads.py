from programs import write

OVERLOADS = """\
// warpgauge: bench(out = int[1]) threads(1) blocks(32)
__global__ void fill(int* out) { *out = 1; }
// warpgauge: bench(out = float[1]) threads(1) blocks(64)
__global__ void fill(float* out) { *out = 1; }
"""


def test_bench_and_verify_take_an_overload_by_its_line(gpu, cli, tmp_path):
    file = write(tmp_path, {"k.cu": OVERLOADS})
    refused = cli("bench", file, "--kernel", "fill")
    assert refused.returncode == 2 and "fill:2" in refused.stderr and "fill:4" in refused.stderr
    assert cli("bench", file, "--kernel", "fill:4", "--format", "json").json["best_block"] == 64
    (kernel,) = cli("verify", file, "--kernel", "fill:4", "--format", "json").json["kernels"]
    assert (kernel["line"], kernel["status"]) == (4, "verified")
    assert cli("verify", file, "--kernel", "none").returncode == 2
