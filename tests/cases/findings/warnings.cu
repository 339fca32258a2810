// arch: sm_90a
#include <cstdint>
__device__ __forceinline__ void mma(float (&d)[4], uint64_t a, uint64_t b) {
    asm volatile("wgmma.mma_async.sync.aligned.m64n8k16.f32.f16.f16 {%0,%1,%2,%3}, %4, %5, 1, 1, 1, 0, 0;"
                 : "+f"(d[0]), "+f"(d[1]), "+f"(d[2]), "+f"(d[3]) : "l"(a), "l"(b));
}
__global__ void __launch_bounds__(128) product(float* out, uint64_t a, uint64_t b, float scale) { //: compiler-warning are serialized
    float d[4] = {};
    asm volatile("wgmma.fence.sync.aligned;");
    mma(d, a, b);
    d[0] *= scale;
    mma(d, a + 2, b + 2);
    asm volatile("wgmma.commit_group.sync.aligned;");
    asm volatile("wgmma.wait_group.sync.aligned 0;");
    for (int i = 0; i < 4; ++i) out[threadIdx.x * 4 + i] = d[i];  // warpgauge: ignore[uncoalesced-access]
}
__global__ void loops(float* p, int n) {
    int unused;
#pragma unroll 0 //: compiler-warning ignoring pragma
    for (int i = 0; i < n; ++i) p[i] += 1;
#pragma unrol //: compiler-warning unrecognized
    for (int i = 0; i < n; ++i) p[i] *= 2;
#pragma ivdep
    for (int i = 0; i < n; ++i) p[i] *= 3;
}
