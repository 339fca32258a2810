#include <cooperative_groups.h>
#include <cooperative_groups/reduce.h>
#include <cuda_fp16.h>
#include <cuda_pipeline.h>
#include <mma.h>
namespace cg = cooperative_groups;

__global__ void tile_only(float* p) {
    __shared__ float s[128];
    auto warp = cg::tiled_partition<32>(cg::this_thread_block());
    s[threadIdx.x] = p[threadIdx.x];  //: shared-race Put __syncthreads() between the two
    warp.sync();
    p[threadIdx.x] = s[threadIdx.x ^ 32];
}
__global__ void within_its_tile(float* p) {
    __shared__ float s[128];
    auto half = cg::tiled_partition<16>(cg::this_thread_block());
    s[threadIdx.x] = p[threadIdx.x];
    half.sync();
    p[threadIdx.x] = s[threadIdx.x ^ 8];
}
__global__ void beyond_its_tile(float* p) {
    __shared__ float s[128];
    auto half = cg::tiled_partition<16>(cg::this_thread_block());
    s[threadIdx.x] = p[threadIdx.x];  //: shared-race in one warp
    half.sync();
    p[threadIdx.x] = s[threadIdx.x ^ 16];
}
__global__ void shuffle_orders_nothing(float* p) {
    __shared__ float s[128];
    s[threadIdx.x] = p[threadIdx.x];  //: shared-race __syncwarp()
    float v = __shfl_xor_sync(~0u, p[0], 1);
    p[threadIdx.x] = v + s[threadIdx.x ^ 1];
}

__global__ void refills_early(const float* in, float* out) {
    __shared__ float s[64];
    int t = threadIdx.x % 64;
    for (int k = 0; k < 40; ++k) {
        if (threadIdx.x < 64) s[t] = in[k * 64 + t];  //: shared-race may still read it
        asm volatile("bar.sync 1, 128;" ::: "memory");
        if (threadIdx.x >= 64) out[k * 64 + t] = s[63 - t];
    }
}
__global__ void producer_and_consumer(const float* in, float* out) {
    __shared__ float s[64];
    int t = threadIdx.x % 64;
    if (threadIdx.x < 64) {
        for (int k = 0; k < 40; ++k) {
            if (k) asm volatile("bar.sync 2, 128;" ::: "memory");
            s[t] = in[k * 64 + t];
            asm volatile("bar.arrive 1, 128;" ::: "memory");
        }
    } else {
        for (int k = 0; k < 40; ++k) {
            asm volatile("bar.sync 1, 128;" ::: "memory");
            out[k * 64 + t] = s[63 - t];
            if (k < 39) asm volatile("bar.arrive 2, 128;" ::: "memory");
        }
    }
}
__global__ void own_barriers(float* p) {
    __shared__ float s[128];
    s[threadIdx.x] = p[threadIdx.x];  //: shared-race s[0]
    asm volatile("bar.sync %0, 64;" ::"r"(1 + threadIdx.x / 64) : "memory");
    p[threadIdx.x] = s[threadIdx.x ^ 64];
}

__global__ void counts(float* p) {
    __shared__ int count;
    if (threadIdx.x == 0) count = 0;
    __syncthreads();
    if (p[threadIdx.x] > 0) count++;  //: shared-race both change count. Use an atomic
    __syncthreads();
    p[threadIdx.x] = count;
}
__global__ void chosen_one_counts(float* p, const int* winner) {
    __shared__ float best;
    if (threadIdx.x == 0) best = p[1];
    __syncthreads();
    if (threadIdx.x == *winner) best += p[0];
    __syncthreads();
    p[threadIdx.x] = best;
}
__global__ void pairs_share_a_cell(float* p) {
    __shared__ float s[64];
    s[threadIdx.x / 2] = p[threadIdx.x];  //: shared-race Threads 0 and 1 write different values to s[0]
    __syncthreads();
    p[threadIdx.x] = s[threadIdx.x % 64];
}
__global__ void equal_values(float* p) {
    __shared__ float s[65], sums[4];
    auto warp = cg::tiled_partition<32>(cg::this_thread_block());
    s[threadIdx.x / 2] = p[threadIdx.x / 2];
    s[threadIdx.x / 2 + 1] = p[threadIdx.x / 2 + 1];
    sums[threadIdx.x / 32] = cg::reduce(warp, p[threadIdx.x], cg::plus<float>());
    __syncthreads();
    p[threadIdx.x] = s[threadIdx.x % 65] + sums[threadIdx.x % 4];
}
__global__ void spare_cell(float* p) {
    __shared__ float s[65];
    s[min(threadIdx.x, 64)] = p[threadIdx.x];
    __syncthreads();
    p[threadIdx.x] = s[threadIdx.x % 64];
}
__global__ void dropped(float* p) {
    __shared__ float s[160];
    s[threadIdx.x] = p[threadIdx.x];
    __syncwarp();
    float next = ((volatile float*)s)[threadIdx.x + 1];
    p[threadIdx.x] = threadIdx.x % 32 == 31 ? 0 : next;
}

__global__ void looks_up_early(float* p, const int* keys) {
    __shared__ float table[128];
    table[threadIdx.x] = p[threadIdx.x];  //: shared-race only with data
    p[threadIdx.x] = table[keys[threadIdx.x]];
}
__global__ void own_column(float* p, const int* keys) {
    __shared__ float s[4][128];
    for (int row = 0; row < 4; ++row) s[row][threadIdx.x] = p[row];
    p[threadIdx.x] = s[keys[threadIdx.x]][threadIdx.x];
}
__global__ void bins_of_each_warp(int* p, const int* keys) {
    __shared__ int bins[4][32];
    bins[threadIdx.x / 32][threadIdx.x % 32] = 0;
    __syncthreads();
    atomicAdd(&bins[threadIdx.x / 32][keys[threadIdx.x] & 31], 1);  //: shared-race updates bins[1][0]
    if (threadIdx.x < 32) p[threadIdx.x] = bins[0][threadIdx.x] + bins[1][threadIdx.x];
}
__global__ void locked(float* p) {
    __shared__ int lock;
    __shared__ float sum;
    if (threadIdx.x == 0) lock = 0, sum = 0;
    __syncthreads();
    while (atomicCAS(&lock, 0, 1)) {}
    *(volatile float*)&sum += p[threadIdx.x];
    __threadfence_block();
    atomicExch(&lock, 0);
    __syncthreads();
    p[threadIdx.x] = sum;
}

__global__ void does_not_wait(float* p) {
    __shared__ float s[128];
    __pipeline_memcpy_async(&s[threadIdx.x], p + threadIdx.x, 4);  //: shared-race Wait for the copy first
    __pipeline_commit();
    __syncthreads();
    p[threadIdx.x + 128] = s[threadIdx.x];
}
__global__ void three_stages(float* p) {
    __shared__ float s[3][128];
    float sum = 0;
    for (int k = 0; k < 2; ++k) {
        __pipeline_memcpy_async(&s[k][threadIdx.x], p + k * 128 + threadIdx.x, 4);
        __pipeline_commit();
    }
    for (int k = 0; k < 500; ++k) {
        __pipeline_wait_prior(1);
        __syncthreads();
        __pipeline_memcpy_async(&s[(k + 2) % 3][threadIdx.x], p + (k + 2) * 128 + threadIdx.x, 4);
        __pipeline_commit();
        sum += s[k % 3][127 - threadIdx.x];
    }
    p[threadIdx.x] = sum;
}
__global__ void fragments(const __half* in, float* out) {
    using namespace nvcuda::wmma;
    __shared__ __half tile[256];
    for (int i = threadIdx.x; i < 256; i += 128) tile[i] = in[i];  //: shared-race tile[
    fragment<matrix_a, 16, 16, 16, __half, row_major> a;
    load_matrix_sync(a, tile, 16);
    out[threadIdx.x] = a.x[0];
}
__global__ void after_a_long_loop(float* p, int n) {
    __shared__ float s[128];
    float sum = 0;
    for (int i = threadIdx.x; i < n; i += 128) sum += p[i];
    s[threadIdx.x] = sum;  //: shared-race n = 1000000000, from the launch
    p[threadIdx.x] = s[127 - threadIdx.x];
}
__global__ void in_a_warp_and_beyond(float* p) {
    __shared__ float s[130];
    int t = threadIdx.x + 1;
    s[t] = p[t];
    __syncthreads();
    for (int d = 1; d < 128; d *= 2) s[t] += s[(threadIdx.x ^ d) + 1];  //: shared-race __syncthreads()
    p[t] = s[t];
}

void run(float* p, int* keys) {
    tile_only<<<1, 128>>>(p);
    within_its_tile<<<1, 128>>>(p);
    beyond_its_tile<<<1, 128>>>(p);
    shuffle_orders_nothing<<<1, 128>>>(p);
    refills_early<<<1, 128>>>(p, p);
    producer_and_consumer<<<1, 128>>>(p, p);
    own_barriers<<<1, 128>>>(p);
    counts<<<1, 128>>>(p);
    chosen_one_counts<<<1, 128>>>(p, keys);
    pairs_share_a_cell<<<1, 128>>>(p);
    equal_values<<<1, 128>>>(p);
    spare_cell<<<1, 128>>>(p);
    dropped<<<1, 128>>>(p);
    looks_up_early<<<1, 128>>>(p, keys);
    own_column<<<1, 128>>>(p, keys);
    bins_of_each_warp<<<1, 128>>>(keys, keys);
    locked<<<1, 128>>>(p);
    does_not_wait<<<1, 128>>>(p);
    three_stages<<<1, 128>>>(p);
    fragments<<<1, 128>>>((__half*)p, p);
    after_a_long_loop<<<1, 128>>>(p, 1000000000);
    in_a_warp_and_beyond<<<1, 128>>>(p);
}
