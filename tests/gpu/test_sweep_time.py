from programs import write

SUMS = """\
// warpgauge: sweep(Repeat = {1, 400}, Flaw = {0, 1, 2}) block(128)
// warpgauge: bench(in = float[1 << 20] random, out = float[1 << 20]) threads(1 << 20)
template <int Repeat, int Flaw>
__global__ void twice(const float* in, volatile float* out) {
    int at = blockIdx.x * blockDim.x + threadIdx.x;
    if (Flaw == 2) out += 1ll << 40;
    for (int i = 0; i < Repeat; ++i) out[at] = in[at] * (Flaw == 1 ? 3 : 2);
}
"""
TYPED = """\
// warpgauge: sweep(T = {float, double}, N = {128, 100000}) block(128)
// warpgauge: bench(in = T[4096] iota, out = T[4096]) threads(4096)
template <typename T, int N>
__global__ void flip(const T* in, T* out) {
    __shared__ T tile[N];
    tile[threadIdx.x] = in[blockIdx.x * 128 + threadIdx.x];
    __syncthreads();
    out[blockIdx.x * 128 + threadIdx.x] = tile[127 - threadIdx.x] / 3;
}
"""


def test_a_wrong_or_faulting_variant_cannot_win(gpu, cli, tmp_path):
    answer = cli("sweep", write(tmp_path, {"k.cu": SUMS}), "--time", "--format", "json").json
    by_values = {tuple(map(int, each["values"].values())): each for each in answer["variants"]}
    assert answer["winner"] == {"Repeat": "1", "Flaw": "0"}
    assert {key: each["rank"] for key, each in by_values.items() if each["rank"]} == {(1, 0): 1, (400, 0): 2}
    assert by_values[1, 1]["timing"]["wrong"]
    assert by_values[1, 2]["timing"]["failure"]
    assert by_values[400, 0]["timing"]["spread_us"] is not None


def test_types_are_compared_and_what_cannot_launch_never_runs(gpu, cli, tmp_path):
    variants = cli("sweep", write(tmp_path, {"k.cu": TYPED}), "--time", "--format", "json").json["variants"]
    assert [(each["values"]["N"], bool(each["rank"]), bool(each["timing"])) for each in variants] == [
        *[("128", True, True)] * 2,
        *[("100000", False, False)] * 2,
    ]
