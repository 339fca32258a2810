#include <cstdio>
#include <cuda/std/array>

__device__ __forceinline__ float pick(const float* from, int at) {
    return from[at];                                    //: local-array 400 bytes
}
__global__ void through_inlined(float* p, int at) {
    float window[100];
#pragma unroll
    for (int i = 0; i < 100; ++i) window[i] = p[i];
    p[0] = pick(window, at);
}

__device__ __noinline__ void bump(int* bins, int at) {
    bins[at] += 1;                                      //: local-array goes to bump
}
__global__ void through_call(int* p, int at) {
    int bins[24] = {};
    bump(bins, at);
    p[0] = bins[3];
}

template <int N> __global__ void in_instances(int* p) {
    int stack[N];
#pragma unroll 1
    for (int i = 0; i < N; ++i) stack[i] = p[i];
    p[0] = stack[p[1]];                                 //: local-array stack takes 256 bytes
}
template __global__ void in_instances<16>(int*);
template __global__ void in_instances<64>(int*);

__global__ void in_a_loop(float* p) {
    float sums[20];
#pragma unroll 1
    for (int i = 0; i < 20; ++i) sums[i] = p[i];        //: local-array not unrolled
    p[0] = sums[3] * sums[17];
}

__global__ void beside_the_library(float* p, int at) {
    cuda::std::array<float, 32> cells;
    for (int i = 0; i < 32; ++i) cells[i] = p[i];
    p[at] = sinf(p[at + 1]);
    p[1] = cells[at];                                   //: local-array 128 bytes
    printf("%f\n", p[at]);
}

__global__ void only_the_library(float* p, double* q, int at) {
    float unrolled[8];
    __shared__ float tile[64];
    for (int i = 0; i < 8; ++i) unrolled[i] = tanf(p[i]);
    tile[at] = cosf(p[at]) + unrolled[2] + unrolled[5];
    q[at] = sin(q[at]) + tile[at + 1];
    printf("%f %d\n", p[at], at);
}

__global__ void silenced(int* p) {
    int seen[64] = {};
    seen[p[0]] = 1;  // warpgauge: ignore[local-array]
    p[1] = seen[p[2]];
}

// ptxas moves so small an array to registers.
__global__ void promoted(float* p) {
    float few[4] = {p[0], p[1], p[2], p[3]};
    p[0] = few[threadIdx.x];
}
