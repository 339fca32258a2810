from programs import write

INLINED = """\
__device__ __forceinline__ float mix(const float* p, int steps) {
    float v[24];
#pragma unroll
    for (int i = 0; i < 24; ++i) v[i] = p[i * 32 + threadIdx.x];
#pragma unroll 1
    for (int s = 0; s < steps; ++s)
#pragma unroll
        for (int i = 0; i < 24; ++i) v[i] = fmaf(v[i], 0.5f, v[(i + 1) % 24]);
    float sum = 0;
#pragma unroll
    for (int i = 0; i < 24; ++i) sum += v[i];
    return sum;
}
__device__ __forceinline__ float twice(const float* p, int steps) { return 2 * mix(p, steps); }
__global__ void blend(float* p, int steps) {
    p[threadIdx.x] = twice(p, steps);
}
"""


def test_the_peak_has_its_inlined_calls_and_the_lines_of_its_values(run, run_json, tmp_path):
    words = "registers", write(tmp_path, {"k.cu": INLINED}), "--arch", "sm_90"
    peak = run_json(*words)
    assert [each["function"] for each in peak["calls"]] == ["blend", "twice", "mix"]
    assert [each["line"] for each in peak["calls"][:2]] == [16, 14]
    assert sum(len(each["registers"]) for each in peak["values"]) == peak["live"] <= peak["registers"]
    assert sum(len(each["registers"]) for each in peak["values"] if each["line"] in (4, 8)) >= 22
    assert f"at most {peak['live']} are live" in run(*words).stdout
