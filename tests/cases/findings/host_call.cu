// flags: -O3
constexpr float mix(float a, float b) { return 0.75f * a + b; }
template <typename T> __host__ __device__ T blended(T a, T b) { return mix(a, b); }  //: compiler-warning --expt-relaxed-constexpr

__global__ void blend(float* p, int rounds) {
    float w[60];
    for (int i = 0; i < 60; ++i) w[i] = p[i * 256 + threadIdx.x];
    for (int r = 0; r < rounds; ++r)
        for (int i = 0; i < 60; ++i) w[i] = blended(w[i], w[(i + 3) % 60]);
    for (int i = 0; i < 60; ++i) p[i * 256 + threadIdx.x] = blended(w[i], 1.f);
}
