"""Gravity, a median filter and a templated sum, with CuPy."""

import cupy as cp

BLOCK = 128
WINDOW = 25

pull = cp.RawKernel(
    r"""
extern "C" __global__
void pull(float3 *force, const float4 *body, int n)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    float4 me = body[i];
    float3 sum = {0.f, 0.f, 0.f};
    for (int j = 0; j < n; ++j) {
        float4 other = body[j];
        float dx = other.x - me.x, dy = other.y - me.y, dz = other.z - me.z;
        float r = rsqrtf(dx * dx + dy * dy + dz * dz + 1e-6f);
        float s = other.w * r * r * r * expf(-r);
        sum.x += s * dx; sum.y += s * dy; sum.z += s * dz;
    }
    force[i] = sum;
}
""",
    "pull",
)

median_source = f"""
float clamped(const float *x, int i, int n) {{ return x[min(max(i, 0), n - 1)]; }}

extern "C" __global__ void median(float *y, const float *x, int n, int width)
{{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    float seen[{WINDOW}];
    for (int k = 0; k < width; ++k) {{
        float v = clamped(x, i + k - width / 2, n);
        int at = k;
        for (; at > 0 && seen[at - 1] > v; --at) seen[at] = seen[at - 1];
        seen[at] = v;
    }}
    if (i < n) y[i] = seen[width / 2];
}}
"""
median = cp.RawKernel(median_source, "median")

SUMS = r"""
template <typename T, int THREADS>
__global__ void block_sum(T *out, const T *in, int n)
{
    __shared__ T part[THREADS];
    T sum = 0;
    for (int i = blockIdx.x * THREADS + threadIdx.x; i < n; i += gridDim.x * THREADS) sum += in[i];
    part[threadIdx.x] = sum;
    for (int step = THREADS / 2; step > 0; step /= 2) {
        __syncthreads();
        if (threadIdx.x < step) part[threadIdx.x] += part[threadIdx.x + step];
    }
    if (threadIdx.x == 0) out[blockIdx.x] = part[0];
}
"""
sums = cp.RawModule(
    code=SUMS, options=("-std=c++17",), name_expressions=["block_sum<float, 128>", "block_sum<double, 256>"]
)
sum_floats = sums.get_function("block_sum<float, 128>")
sum_doubles = sums.get_function("block_sum<double, 256>")

n = 1024
body = cp.ones((n, 4), dtype=cp.float32)
force = cp.empty((n, 3), dtype=cp.float32)
pull((n // BLOCK,), (BLOCK,), (force, body, cp.int32(n)))
median((4,), (256,), (cp.empty(n, cp.float32), body, cp.int32(n), cp.int32(WINDOW)))
sum_floats((2,), (128,), (cp.empty(2, cp.float32), body, cp.int32(n)))
sum_doubles((2,), (256,), (cp.empty(2), cp.ones(n), cp.int32(n)))
