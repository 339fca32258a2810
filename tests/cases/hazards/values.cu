// What is not known is guessed, and a finding must not come from the guess.
#include <initializer_list>

__global__ void no_launch(float* p, int n) {
    __shared__ float s[256];
    for (int i = 0; i < n; i += blockDim.x) {
        s[threadIdx.x] = p[i + threadIdx.x];  //: shared-race it holds for each of 256, 128, 64
        __syncthreads();
        p[i + threadIdx.x] = s[blockDim.x - 1 - threadIdx.x];
    }
}
__global__ void for_one_warp(float* p) {
    __shared__ float s[256];
    s[threadIdx.x] = p[threadIdx.x];
    __syncwarp();
    p[threadIdx.x] = s[blockDim.x - 1 - threadIdx.x];
}
__global__ void for_a_narrow_block(float* p) {
    __shared__ float s[1024];
    int t = threadIdx.y * 4 + threadIdx.x;
    s[t] = p[t];
    __syncthreads();
    s[t] += p[t + 1];
    __syncthreads();
    p[t] = s[t ^ 1];
}
__global__ void for_a_large_block(float* p) {
    __shared__ float s[1024];
    s[threadIdx.x] = p[threadIdx.x];
    __syncthreads();
    p[threadIdx.x] = s[1023 - threadIdx.x];
}
__global__ void __launch_bounds__(512) bounded(float* p) {
    __shared__ float s[256];
    s[threadIdx.x] = p[threadIdx.x];  //: out-of-bounds block 512, from the launch bounds
    __syncthreads();
    p[threadIdx.x] = s[threadIdx.x % 128];
}
// warpgauge: assume(block = 64, columns = 20)
__global__ void assumed(float* p, int columns) {
    __shared__ float s[64][16];
    for (int c = 0; c < columns; ++c) s[threadIdx.x][c] = p[c];  //: out-of-bounds columns = 20, from assume
    __syncthreads();
    p[threadIdx.x] = s[0][0];
}

__global__ void of_any_width(float* p, int columns) {
    __shared__ float s[64][16];
    for (int c = 0; c < columns; ++c) s[threadIdx.x][c] = p[c];
    __syncthreads();
    p[threadIdx.x] = s[threadIdx.x ^ 1][0];
}
__global__ void behind_the_usual_guard(float* p, int n) {
    __shared__ float s[128];
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    s[threadIdx.x] = p[i];  //: out-of-bounds Thread 128 of block 1 writes s[128]
    __syncthreads();
    p[i] = s[threadIdx.x & ~1];
}
__global__ void no_more_than_fit(float* p, int count) {
    __shared__ float s[128];
    if (threadIdx.x < count) s[threadIdx.x] = p[threadIdx.x];
    __syncthreads();
    p[threadIdx.x] = s[threadIdx.x % count];
}
__global__ void rows_of_any_pitch(float* p, int width, int heads) {
    float4* row = (float4*)(p + blockIdx.x * (width / heads));
    row[threadIdx.x] = row[threadIdx.x + 1];
}
__global__ void one_of_the_sizes(float* p) {
    __shared__ float sums[8];
    if (threadIdx.x % 32 == 0) sums[threadIdx.x / 32] = p[threadIdx.x];  //: out-of-bounds block 512
    __syncthreads();
    p[threadIdx.x] = sums[threadIdx.x % 2];
}
__global__ void before_the_start(float* p) {
    __shared__ float s[64];
    s[threadIdx.x] = p[threadIdx.x];
    __syncthreads();
    p[threadIdx.x] = s[(int)threadIdx.x - 1];  //: out-of-bounds reads s[-1], which is before its start
}

__global__ void in_the_last_block(float* p, int n) {
    __shared__ float s[64];
    int i = blockIdx.x * 64 + threadIdx.x;
    if (i < n) s[threadIdx.x] = p[i];
    __syncthreads();
    for (int h = 32; h; h /= 2) {
        if (threadIdx.x < h) s[threadIdx.x] += s[threadIdx.x + h];  //: uninitialized-shared of block 15
        __syncthreads();
    }
    if (threadIdx.x == 0) p[blockIdx.x] = s[0];
}
__global__ void idle_lanes_read_anything(float* p) {
    __shared__ float sums[32];
    if (threadIdx.x % 32 == 0) sums[threadIdx.x / 32] = p[threadIdx.x];
    __syncthreads();
    float v = sums[threadIdx.x % 32];
    for (int d = 2; d; d /= 2) v += __shfl_down_sync(~0u, v, d);
    if (threadIdx.x == 0) *p = v;
}
__global__ void chooses_afterwards(float* p) {
    __shared__ float sums[32];
    if (threadIdx.x % 32 == 0) sums[threadIdx.x / 32] = p[threadIdx.x];
    __syncthreads();
    float v = ((volatile float*)sums)[threadIdx.x % 32];
    p[threadIdx.x] = threadIdx.x % 32 < blockDim.x / 32 ? v : 0;
}
__global__ void steers(float* p) {
    __shared__ int flags[4];
    if (threadIdx.x < 2) flags[threadIdx.x] = p[threadIdx.x];
    __syncthreads();
    if (flags[threadIdx.x / 32]) p[threadIdx.x] = 1;  //: uninitialized-shared Thread 64 reads flags[2]
}

__global__ void unsigned_index(char* p) {
    size_t i = blockIdx.x * blockDim.x + threadIdx.x;
    p[i] = 0;  //: index-overflow from block 4,194,304 on
}
__global__ void unsigned_index_that_fits(char* p) { p[blockIdx.x * blockDim.x + threadIdx.x] = 0; }
__global__ void wraps_twice(float* p, int pitch) {
    int row = blockIdx.y;
    p[row * pitch + (int)threadIdx.x] = 0;  //: index-overflow from block (0, 21475) on
}
__global__ void with_a_spare_block(char* p, int pitch, int width) {
    int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y;
    if (x < width) p[y * pitch + x] = 1;  //: index-overflow from block (
}
__device__ __noinline__ void copy_vector(float* to, const float* from) {
    *(float4*)to = *(const float4*)from;  //: misaligned-access at byte 1,000
}
__global__ void through_a_call(float* to, const float* from) { copy_vector(to + blockIdx.x * 250, from); }
__global__ void in_a_middle_turn(float* p) {
    extern __shared__ float t[];
#pragma unroll 1
    for (int i = 0; i < 60; ++i) t[(i * 32 + threadIdx.x) % 1024] = p[i];
}
__global__ void dynamic_behind_the_guard(float* p, int n) {
    extern __shared__ float t[];
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    t[threadIdx.x] = p[i];
}

void run(float* p, char* bytes, int n, int m) {
    of_any_width<<<1, 64>>>(p, n);
    behind_the_usual_guard<<<(n + 255) / 256, 256>>>(p, n);
    no_more_than_fit<<<8, 256>>>(p, n);
    rows_of_any_pitch<<<8, 64>>>(p, n, m);
    for (int threads : {64, 128, 256, 512}) one_of_the_sizes<<<1, threads>>>(p);
    before_the_start<<<1, 64>>>(p);
    in_the_last_block<<<16, 64>>>(p, 1000);
    idle_lanes_read_anything<<<1, 128>>>(p);
    chooses_afterwards<<<1, 128>>>(p);
    steers<<<1, 128>>>(p);
    unsigned_index<<<5000000, 1024>>>(bytes);
    unsigned_index_that_fits<<<4000000, 1024>>>(bytes);
    wraps_twice<<<dim3(1, 50000), 64>>>(p, 100000);
    with_a_spare_block<<<dim3(80, 20000), 256>>>(bytes, 160256, 20000);
    through_a_call<<<4, 1>>>(p, p);
    in_a_middle_turn<<<1, 32, 4000>>>(p);  //: dynamic-shared uses 4,096 bytes
    dynamic_behind_the_guard<<<(n + 255) / 256, 256, 256>>>(p, n);  //: dynamic-shared Multiply by sizeof(float)
}
