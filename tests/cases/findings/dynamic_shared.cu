#include <cassert>
#include <cstdio>
#include <cuda_pipeline.h>

__global__ void flip(float* p) {
    extern __shared__ float t[];
    t[threadIdx.x] = p[threadIdx.x];
    __syncthreads();
    p[threadIdx.x] = t[blockDim.x - 1 - threadIdx.x];
}
void flips(float* p, int n, int bytes) {
    flip<<<8, 256>>>(p);  //: dynamic-shared uses 1,024 bytes of dynamic shared memory, but the launch gives it none
    flip<<<8, 256, 256>>>(p);  //: dynamic-shared Multiply by sizeof(float)
    flip<<<8, 256, 1020>>>(p);  //: dynamic-shared gives it 1,020. Give it that many.
    flip<<<8, 256, 1024>>>(p);
    flip<<<8, n>>>(p);  //: dynamic-shared at least 4 bytes
    flip<<<8, n, n>>>(p);  //: dynamic-shared only one byte for each thread
    flip<<<8, n, n * sizeof(float)>>>(p);
    flip<<<8, n, 64>>>(p);
    flip<<<8, 256, bytes>>>(p);
}

__global__ void sum(const double* in, double* out, int n) {
    extern __shared__ double part[];
    assert(n > 0);
    double own = 0;
    for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x) own += in[i];
    if (own < 0) printf("negative\n");
    part[threadIdx.x] = own;
    for (int half = blockDim.x / 2; half; half /= 2) {
        __syncthreads();
        if (threadIdx.x < half) part[threadIdx.x] += part[threadIdx.x + half];
    }
    if (!threadIdx.x) out[blockIdx.x] = part[0];
}
void sums(double* p, int n) {
    sum<<<8, 128, 128>>>(p, p, n);  //: dynamic-shared Multiply by sizeof(double)
    sum<<<8, 128, 128 * sizeof(float)>>>(p, p, n);  //: dynamic-shared 1,024 bytes
    sum<<<8, 128, 128 * sizeof(double)>>>(p, p, n);
}

__global__ void two_tiles(float* p) {
    extern __shared__ char raw[];
    float *a = (float*)raw, *b = a + blockDim.x * blockDim.y;
    int i = threadIdx.y * blockDim.x + threadIdx.x;
    a[i] = p[i];
    __pipeline_memcpy_async(b + i, p + i, 4);
    __syncthreads();
    p[i] = a[i ^ 1];
}
__global__ void points(float3* p) {
    extern __shared__ float3 near[];
    near[threadIdx.x] = p[threadIdx.x];  // warpgauge: ignore[uncoalesced-access]
    __syncthreads();
    p[threadIdx.x] = near[threadIdx.x ^ 1];
}
__global__ void per_warp(float* p) {
    extern __shared__ float t[];
    if (threadIdx.x % warpSize == 0) t[threadIdx.x / warpSize] = p[threadIdx.x];
    __syncthreads();
    p[threadIdx.x] = t[0];
}
__device__ __noinline__ int put(float* to, int i, float value) {
    to[i] = value;
    return i + 64;
}
__global__ void through_a_call(float* p) {
    extern __shared__ float t[];
    put(t, put(t, threadIdx.x, p[0]), p[1]);
    __syncthreads();
    put(p, threadIdx.x, t[1]);
}
void shapes(float* p, int n) {
    two_tiles<<<8, dim3(16, 16), 1024>>>(p);  //: dynamic-shared 2,048 bytes
    two_tiles<<<8, dim3(16, 16), 2048>>>(p);
    points<<<8, 64, 64>>>((float3*)p);  //: dynamic-shared Multiply by 12
    per_warp<<<8, 256, 32>>>(p);
    per_warp<<<8, 256, 8>>>(p);  //: dynamic-shared Multiply by sizeof(float)
    per_warp<<<8, n, n>>>(p);
    through_a_call<<<8, 64, 256>>>(p);  //: dynamic-shared 512 bytes
    through_a_call<<<8, 64, 512>>>(p);
}

__global__ void optional(float* p, bool staged) {
    extern __shared__ float t[];
    if (staged) t[threadIdx.x] = p[threadIdx.x];
    __syncthreads();
    p[threadIdx.x] = staged ? t[threadIdx.x ^ 1] : 0;
}
__global__ void leaves_early(float* p) {
    extern __shared__ float t[];
    if (p[0] < 0) return;
    t[threadIdx.x] = p[threadIdx.x];
    __syncthreads();
    p[threadIdx.x] = t[threadIdx.x ^ 1];
}
__global__ void asks(float* p) {
    extern __shared__ float t[];
    unsigned bytes;
    asm("mov.u32 %0, %%dynamic_smem_size;" : "=r"(bytes));
    if (threadIdx.x < bytes / 4) t[threadIdx.x] = p[threadIdx.x];
}
__global__ void histogram(const int* in) {
    extern __shared__ int bins[];
    atomicAdd(&bins[in[threadIdx.x]], 1);
}
void conditions(float* p, int* in) {
    optional<<<8, 256>>>(p, false);
    leaves_early<<<8, 256>>>(p);
    asks<<<8, 256, 256>>>(p);
    histogram<<<8, 256, 16>>>(in);
    histogram<<<8, 256>>>(in);  //: dynamic-shared uses dynamic shared memory, but the launch gives it none
}

__global__ void fixed(float* p) {
    __shared__ float t[4096];
    t[threadIdx.x] = p[threadIdx.x];
    __syncthreads();
    p[threadIdx.x] = t[threadIdx.x ^ 1];
}
template <bool Staged> __global__ void either(float* p) {
    extern __shared__ float t[];
    p[threadIdx.x] = Staged ? t[threadIdx.x] : 0;
}
void unused(float* p) {
    fixed<<<512, 128, 16384>>>(p);  //: dynamic-shared holds 13 blocks in place of 6
    fixed<<<512, 1024, 16384>>>(p);
    either<false><<<512, 128, 32768>>>(p);
    // Keeps the occupancy down.
    fixed<<<512, 128, 16384>>>(p);
    // Too slow: it has few blocks per SM.
    fixed<<<512, 128, 16384>>>(p);  //: dynamic-shared uses no dynamic shared memory
    int extra = 32000;  // forces four blocks per SM
    p += 1;
    fixed<<<512, 128, extra>>>(p);
}

// The two choices are made by one question, so the small size never meets the large block.
struct Sized { int size() const; };
__global__ void staged_twice(float* p) { extern __shared__ float staging[]; staging[threadIdx.x] = p[0], __syncthreads(), p[1] = staging[1]; }
void chosen_alike(float* p, const Sized& v, float load) {
    staged_twice<<<1, v.size() > 9 ? 512 : 128, v.size() > 9 ? 2048 : 512>>>(p);
    staged_twice<<<1, load > 1 ? 512 : 128, load <= 1 ? 512 : 2048>>>(p);
}
