// Model-labelled. Some of these never end, so none is run.
#include <cstdint>
#include <cub/block/block_reduce.cuh>
#include <cuda_pipeline.h>

__device__ __forceinline__ float warp_sum(float v) {
    for (int m = 16; m > 0; m >>= 1) v += __shfl_xor_sync(0xffffffffu, v, m);
    return v;
}
__device__ __forceinline__ float warp_max(float v) {
    for (int m = 16; m > 0; m >>= 1) v = fmaxf(v, __shfl_xor_sync(0xffffffffu, v, m));
    return v;
}

// The next turn refills the tiles while slower warps still multiply.
template <int T>
__global__ void matmul(const float* a, const float* b, float* c, int n) {
    __shared__ float as[T][T], bs[T][T];
    int tx = threadIdx.x, ty = threadIdx.y, row = blockIdx.y * T + ty, col = blockIdx.x * T + tx;
    float acc = 0;
    for (int k0 = 0; k0 < n; k0 += T) {
        as[ty][tx] = a[row * n + k0 + tx];
        bs[ty][tx] = b[(k0 + ty) * n + col];  //: shared-race Thread (0, 0) writes bs[0][0] while thread (0, 2) may still read it
        __syncthreads();
        for (int k = 0; k < T; ++k) acc += as[ty][k] * bs[k][tx];
    }
    c[row * n + col] = acc;
}
void run_matmul(float* a, float* b, float* c) {
    matmul<16><<<dim3(4, 4), dim3(16, 16)>>>(a, b, c, 64);
}

// __syncwarp does not order rows that other warps wrote.
__global__ void transpose(const float* in, float* out, int width, int height) {
    __shared__ float tile[32][33];
    int x = blockIdx.x * 32 + threadIdx.x, y = blockIdx.y * 32 + threadIdx.y;
    for (int j = 0; j < 32; j += 8)
        if (x < width && y + j < height) tile[threadIdx.y + j][threadIdx.x] = in[(y + j) * width + x];  //: shared-race writes tile[0][1] while thread (0, 1) may read it
    __syncwarp();
    x = blockIdx.y * 32 + threadIdx.x, y = blockIdx.x * 32 + threadIdx.y;
    for (int j = 0; j < 32; j += 8)
        if (x < height && y + j < width) out[(y + j) * height + x] = tile[threadIdx.x][threadIdx.y + j];
}
void run_transpose(float* in, float* out) {
    transpose<<<dim3(4, 3), dim3(32, 8)>>>(in, out, 128, 96);
}

// The last warp relies on lockstep.
__device__ void finish_in_lockstep(volatile float* s, int t) {
    s[t] += s[t + 32];  //: shared-race Put __syncwarp() between
    s[t] += s[t + 16];
    s[t] += s[t + 8];
    s[t] += s[t + 4];
    s[t] += s[t + 2];
    s[t] += s[t + 1];
}
__global__ void total(const float* in, float* out, int n) {
    __shared__ float s[256];
    int t = threadIdx.x, i = blockIdx.x * 256 + t;
    s[t] = i < n ? in[i] : 0;
    __syncthreads();
    for (int h = blockDim.x / 2; h > 32; h >>= 1) {
        if (t < h) s[t] += s[t + h];
        __syncthreads();
    }
    if (t < 32) finish_in_lockstep(s, t);
    if (t == 0) out[blockIdx.x] = s[0];
}
void run_total(float* in, float* out) {
    total<<<4, 256>>>(in, out, 1000);
}

// One buffer is read and written within a step.
__global__ void prefix(const int* in, int* out) {
    extern __shared__ int sums[];
    int t = threadIdx.x, i = blockIdx.x * blockDim.x + t;
    sums[t] = in[i];
    __syncthreads();
    for (int d = 1; d < blockDim.x; d *= 2) {
        if (t >= d) sums[t] += sums[t - d];  //: shared-race Read first, and write after a __syncthreads()
        __syncthreads();
    }
    out[i] = sums[t];
}
void run_prefix(int* in, int* out) {
    prefix<<<4, 128, 128 * sizeof(int)>>>(in, out);
}

// The bins are flushed while other warps still count.
__global__ void byte_counts(const uint8_t* data, int n, unsigned* counts) {
    __shared__ unsigned bins[256];
    bins[threadIdx.x] = 0;
    __syncthreads();
    for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x)
        atomicAdd(&bins[data[i]], 1u);  //: shared-race Thread 0 updates bins[32]
    atomicAdd(&counts[threadIdx.x], bins[threadIdx.x]);
}
void run_byte_counts(uint8_t* data, unsigned* counts) {
    byte_counts<<<4, 256>>>(data, 8192, counts);
}

// The temporary storage is used again with no barrier between.
__global__ void moments(const float* x, float* sum, float* squares) {
    using Reduce = cub::BlockReduce<float, 128>;
    __shared__ Reduce::TempStorage temp;
    float v = x[blockIdx.x * 128 + threadIdx.x];
    float a = Reduce(temp).Sum(v);
    float b = Reduce(temp).Sum(v * v);  //: shared-race between the two
    if (threadIdx.x == 0) sum[blockIdx.x] = a, squares[blockIdx.x] = b;
}
void run_moments(float* x, float* sum, float* squares) {
    moments<<<4, 128>>>(x, sum, squares);
}

// Each thread waits for its own copy only, then reads a neighbour's.
__global__ void staged_diff(const float4* in, float* out, int tiles) {
    __shared__ float4 stage[2][128];
    int t = threadIdx.x;
    const float4* src = in + blockIdx.x * tiles * 128;
    float acc = 0;
    __pipeline_memcpy_async(&stage[0][t], src + t, 16);  //: shared-race after the wait for the copy
    __pipeline_commit();
    for (int k = 0; k < tiles; ++k) {
        if (k + 1 < tiles) __pipeline_memcpy_async(&stage[(k + 1) & 1][t], src + (k + 1) * 128 + t, 16);
        __pipeline_commit();
        __pipeline_wait_prior(1);
        acc += stage[k & 1][127 - t].x - stage[k & 1][t].w;
        __syncthreads();
    }
    out[blockIdx.x * 128 + t] = acc;
}
void run_staged_diff(float* in, float* out) {
    staged_diff<<<2, 128>>>((const float4*)in, out, 6);
}

// The tile has room for one halo, not two.
constexpr int RADIUS = 4;
__global__ void smooth(const float* in, float* out) {
    __shared__ float line[256 + RADIUS];
    int t = threadIdx.x, i = blockIdx.x * 256 + t + RADIUS;
    line[t + RADIUS] = in[i];
    if (t < RADIUS) {
        line[t] = in[i - RADIUS];
        line[t + RADIUS + 256] = in[i + 256];  //: out-of-bounds writes line[260], but line has only 260 elements
    }
    __syncthreads();
    float acc = 0;
    for (int d = -RADIUS; d <= RADIUS; ++d) acc += line[t + RADIUS + d];
    out[i - RADIUS] = acc / (2 * RADIUS + 1);
}
void run_smooth(float* in, float* out) {
    smooth<<<4, 256>>>(in, out);
}

// A row of 24 is kept in an array of 16.
__global__ void row_normalize(const float* in, float* out, int cols) {
    float row[16];
    int r = blockIdx.x * blockDim.x + threadIdx.x;
    float norm = 1e-6f;
    for (int c = 0; c < cols; ++c) {
        row[c] = in[r * cols + c];  //: out-of-bounds element 16 of row
        norm += row[c] * row[c];
    }
    norm = rsqrtf(norm);
    for (int c = 0; c < cols; ++c) out[r * cols + c] = row[c] * norm;
}
void run_row_normalize(float* in, float* out) {
    row_normalize<<<2, 64>>>(in, out, 24);
}

// The float4 part starts after 5 floats.
__global__ void weigh_points(const float* w, int taps, const float4* points, float* out) {
    extern __shared__ __align__(16) unsigned char pool[];
    float* weights = (float*)pool;
    float4* cache = (float4*)(weights + taps);
    int t = threadIdx.x;
    if (t < taps) weights[t] = w[t];
    cache[t] = points[blockIdx.x * blockDim.x + t];  //: misaligned-access 16 bytes at byte 20 of pool
    __syncthreads();
    float acc = 0;
    for (int k = 0; k < taps; ++k) {
        float4 p = cache[(t + k) % blockDim.x];
        acc += weights[k] * (p.x + p.y + p.z + p.w);
    }
    out[blockIdx.x * blockDim.x + t] = acc;
}
void run_weigh_points(float* w, float* points, float* out) {
    weigh_points<<<2, 64, 5 * 4 + 64 * 16>>>(w, 5, (const float4*)points, out);
}

// Rows of 258 floats: every other row starts 8 bytes off. The first block is fine.
__global__ void scale_rows(float* m, int pitch, float by) {
    float4* row = reinterpret_cast<float4*>(m + blockIdx.x * pitch);
    for (int c = threadIdx.x; c < pitch / 4; c += blockDim.x) {
        float4 v = row[c];  //: misaligned-access Thread 0 of block 1 reads 16 bytes at byte 1,032
        row[c] = make_float4(v.x * by, v.y * by, v.z * by, v.w * by);
    }
}
void run_scale_rows(float* m) {
    scale_rows<<<9, 64>>>(m, 258, 0.5f);
}

// frame * pixels passes 2^31 from frame 1036 on.
__global__ void frame_corner(const uint8_t* video, int pixels, int* out) {
    int frame = blockIdx.x;
    size_t start = frame * pixels;
    out[frame * blockDim.x + threadIdx.x] = video[start + threadIdx.x];  //: index-overflow from block 1,036 on
}
void run_frame_corner(uint8_t* video, int* out) {
    frame_corner<<<1100, 64>>>(video, 1920 * 1080, out);
}

// Four warps write their maxima, and 32 are read.
__global__ void row_softmax(const float* in, float* out) {
    __shared__ float maxima[32], sums[32];
    int t = threadIdx.x, lane = t % 32, warp = t / 32, i = blockIdx.x * blockDim.x + t;
    float x = in[i], m = warp_max(x);
    if (lane == 0) maxima[warp] = m;
    __syncthreads();
    float e = __expf(x - warp_max(maxima[lane])), s = warp_sum(e);  //: uninitialized-shared maxima[4] to maxima[31]
    if (lane == 0) sums[warp] = s;
    __syncthreads();
    out[i] = e / warp_sum(lane < blockDim.x / 32 ? sums[lane] : 0.f);
}
void run_row_softmax(float* in, float* out) {
    row_softmax<<<4, 128>>>(in, out);
}

// Only the first 256 of 512 bins are cleared.
__global__ void level_counts(const uint16_t* levels, int n, unsigned* counts) {
    __shared__ unsigned bins[512];
    bins[threadIdx.x] = 0;
    __syncthreads();
    for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x)
        atomicAdd(&bins[levels[i] & 511], 1u);
    __syncthreads();
    for (int b = threadIdx.x; b < 512; b += blockDim.x) atomicAdd(&counts[b], bins[b]);  //: uninitialized-shared bins[256] to bins[511]
}
void run_level_counts(uint16_t* levels, unsigned* counts) {
    level_counts<<<2, 256>>>(levels, 4096, counts);
}

// With 1000 elements, some threads leave the loop a turn early and wait at another barrier.
__global__ void running_pairs(const float* in, int n, float* out) {
    __shared__ float s[256];
    int t = threadIdx.x;
    float acc = 0;
    for (int i = t; i < n; i += 256) {
        s[t] = in[i];
        __syncthreads();  //: divergent-sync Threads 232 to 255 never come to this barrier
        acc += s[t] * s[t ^ 1];
        __syncthreads();
    }
    s[t] = acc;
    __syncthreads();
    out[t] = s[255 - t];
}
void run_running_pairs(float* in, float* out) {
    running_pairs<<<1, 256>>>(in, 1000, out);
}

// The mask names 32 lanes, 8 come, and the others wait at the block's barrier.
__global__ void center(float* x) {
    __shared__ float part[8], mean;
    int t = threadIdx.x, i = blockIdx.x * 256 + t;
    float v = x[i], s = warp_sum(v);
    if (t % 32 == 0) part[t / 32] = s;
    __syncthreads();
    if (t < 8) {
        s = part[t];
        for (int d = 4; d > 0; d /= 2) s += __shfl_down_sync(0xffffffffu, s, d);  //: divergent-sync Threads 8 to 31 never come to this shuffle
        if (t == 0) mean = s / 256;
    }
    __syncthreads();
    x[i] = v - mean;
}
void run_center(float* x) {
    center<<<2, 256>>>(x);
}

// The same kernels, corrected.

template <int T>
__global__ void matmul_fixed(const float* a, const float* b, float* c, int n) {
    __shared__ float as[T][T], bs[T][T];
    int tx = threadIdx.x, ty = threadIdx.y, row = blockIdx.y * T + ty, col = blockIdx.x * T + tx;
    float acc = 0;
    for (int k0 = 0; k0 < n; k0 += T) {
        as[ty][tx] = a[row * n + k0 + tx];
        bs[ty][tx] = b[(k0 + ty) * n + col];
        __syncthreads();
        for (int k = 0; k < T; ++k) acc += as[ty][k] * bs[k][tx];
        __syncthreads();
    }
    c[row * n + col] = acc;
}
void run_matmul_fixed(float* a, float* b, float* c) {
    matmul_fixed<16><<<dim3(4, 4), dim3(16, 16)>>>(a, b, c, 64);
}

__device__ void finish_with_syncwarp(float* s, int t) {
    float v = s[t];
    for (int h = 32; h > 0; h >>= 1) {
        v += s[t + h];
        __syncwarp();
        s[t] = v;
        __syncwarp();
    }
}
__global__ void total_fixed(const float* in, float* out, int n) {
    __shared__ float s[256];
    int t = threadIdx.x, i = blockIdx.x * 256 + t;
    s[t] = i < n ? in[i] : 0;
    __syncthreads();
    for (int h = blockDim.x / 2; h > 32; h >>= 1) {
        if (t < h) s[t] += s[t + h];
        __syncthreads();
    }
    if (t < 32) finish_with_syncwarp(s, t);
    if (t == 0) out[blockIdx.x] = s[0];
}
void run_total_fixed(float* in, float* out) {
    total_fixed<<<4, 256>>>(in, out, 1000);
}

__global__ void prefix_fixed(const int* in, int* out) {
    extern __shared__ int sums[];
    int t = threadIdx.x, i = blockIdx.x * blockDim.x + t;
    sums[t] = in[i];
    __syncthreads();
    for (int d = 1; d < blockDim.x; d *= 2) {
        int left = t >= d ? sums[t - d] : 0;
        __syncthreads();
        sums[t] += left;
        __syncthreads();
    }
    out[i] = sums[t];
}
void run_prefix_fixed(int* in, int* out) {
    prefix_fixed<<<4, 128, 128 * sizeof(int)>>>(in, out);
}

__global__ void moments_fixed(const float* x, float* sum, float* squares) {
    using Reduce = cub::BlockReduce<float, 128>;
    __shared__ Reduce::TempStorage temp;
    float v = x[blockIdx.x * 128 + threadIdx.x];
    float a = Reduce(temp).Sum(v);
    __syncthreads();
    float b = Reduce(temp).Sum(v * v);
    if (threadIdx.x == 0) sum[blockIdx.x] = a, squares[blockIdx.x] = b;
}
void run_moments_fixed(float* x, float* sum, float* squares) {
    moments_fixed<<<4, 128>>>(x, sum, squares);
}

__global__ void staged_diff_fixed(const float4* in, float* out, int tiles) {
    __shared__ float4 stage[2][128];
    int t = threadIdx.x;
    const float4* src = in + blockIdx.x * tiles * 128;
    float acc = 0;
    __pipeline_memcpy_async(&stage[0][t], src + t, 16);
    __pipeline_commit();
    for (int k = 0; k < tiles; ++k) {
        if (k + 1 < tiles) __pipeline_memcpy_async(&stage[(k + 1) & 1][t], src + (k + 1) * 128 + t, 16);
        __pipeline_commit();
        __pipeline_wait_prior(1);
        __syncthreads();
        acc += stage[k & 1][127 - t].x - stage[k & 1][t].w;
        __syncthreads();
    }
    out[blockIdx.x * 128 + t] = acc;
}
void run_staged_diff_fixed(float* in, float* out) {
    staged_diff_fixed<<<2, 128>>>((const float4*)in, out, 6);
}

__global__ void smooth_fixed(const float* in, float* out) {
    __shared__ float line[256 + 2 * RADIUS];
    int t = threadIdx.x, i = blockIdx.x * 256 + t + RADIUS;
    line[t + RADIUS] = in[i];
    if (t < RADIUS) {
        line[t] = in[i - RADIUS];
        line[t + RADIUS + 256] = in[i + 256];
    }
    __syncthreads();
    float acc = 0;
    for (int d = -RADIUS; d <= RADIUS; ++d) acc += line[t + RADIUS + d];
    out[i - RADIUS] = acc / (2 * RADIUS + 1);
}
void run_smooth_fixed(float* in, float* out) {
    smooth_fixed<<<4, 256>>>(in, out);
}

__global__ void weigh_points_fixed(const float* w, int taps, const float4* points, float* out) {
    extern __shared__ __align__(16) unsigned char pool[];
    float* weights = (float*)pool;
    float4* cache = (float4*)(((uintptr_t)(weights + taps) + 15) & ~(uintptr_t)15);
    int t = threadIdx.x;
    if (t < taps) weights[t] = w[t];
    cache[t] = points[blockIdx.x * blockDim.x + t];
    __syncthreads();
    float acc = 0;
    for (int k = 0; k < taps; ++k) {
        float4 p = cache[(t + k) % blockDim.x];
        acc += weights[k] * (p.x + p.y + p.z + p.w);
    }
    out[blockIdx.x * blockDim.x + t] = acc;
}
void run_weigh_points_fixed(float* w, float* points, float* out) {
    weigh_points_fixed<<<2, 64, 32 + 64 * 16>>>(w, 5, (const float4*)points, out);
}

__global__ void frame_corner_fixed(const uint8_t* video, int pixels, int* out) {
    int frame = blockIdx.x;
    size_t start = (size_t)frame * pixels;
    out[frame * blockDim.x + threadIdx.x] = video[start + threadIdx.x];
}
void run_frame_corner_fixed(uint8_t* video, int* out) {
    frame_corner_fixed<<<1100, 64>>>(video, 1920 * 1080, out);
}

// Correct kernels that look wrong.

// All threads store the same value, twice over.
__global__ void any_above(const float* x, float limit, int* out) {
    __shared__ int found;
    found = 0;
    __syncthreads();
    if (x[blockIdx.x * blockDim.x + threadIdx.x] > limit) found = 1;
    __syncthreads();
    if (threadIdx.x == 0) out[blockIdx.x] = found;
}
void run_any_above(float* x, int* out) {
    any_above<<<4, 128>>>(x, 100.f, out);
}

// Threads past the end exit before the barrier, and nobody reads their cells.
__global__ void deltas(const float* in, float* out, int n) {
    __shared__ float s[128];
    int t = threadIdx.x, i = blockIdx.x * 128 + t;
    if (i >= n) return;
    s[t] = in[i];
    __syncthreads();
    out[i] = t ? s[t] - s[t - 1] : s[t];
}
void run_deltas(float* in, float* out) {
    deltas<<<3, 128>>>(in, out, 300);
}

// Between the barriers there are atomics only.
__global__ void lane_totals(const int* x, int* out) {
    __shared__ int totals[8], largest;
    int t = threadIdx.x, v = x[blockIdx.x * blockDim.x + t];
    if (t < 8) totals[t] = 0;
    if (t == 8) largest = 0;
    __syncthreads();
    atomicAdd(&totals[t % 8], v);
    atomicMax(&largest, v);
    __syncthreads();
    if (t < 8) out[blockIdx.x * 8 + t] = totals[t] - largest;
}
void run_lane_totals(int* x, int* out) {
    lane_totals<<<2, 256>>>(x, out);
}

// Keys are distinct, so one thread at most writes.
__global__ void look_up(const int* keys, const float* values, int wanted, float* out) {
    __shared__ float hit;
    int t = threadIdx.x;
    if (t == 0) hit = -1.f;
    __syncthreads();
    if (keys[t] == wanted) hit = values[t];
    __syncthreads();
    out[t] = values[t] - hit;
}
void run_look_up(int* keys, float* values, float* out) {
    look_up<<<1, 128>>>(keys, values, 99, out);
}

// One buffer serves two phases with different types.
__global__ void two_phases(const float* in, double* out) {
    __shared__ union { float raw[256]; double pairs[128]; } u;
    int t = threadIdx.x;
    u.raw[t] = in[blockIdx.x * 256 + t];
    __syncthreads();
    double p = t < 128 ? (double)u.raw[t] * u.raw[255 - t] : 0;
    __syncthreads();
    if (t < 128) u.pairs[t] = p;
    __syncthreads();
    if (t < 64) out[blockIdx.x * 64 + t] = u.pairs[2 * t] + u.pairs[2 * t + 1];
}
void run_two_phases(float* in, double* out) {
    two_phases<<<2, 256>>>(in, out);
}

// The fourth float of each point is padding: it is loaded and dropped.
__global__ void spread(const float* xyz, float* out) {
    __shared__ float4 points[64];
    int t = threadIdx.x;
    const float* own = xyz + 3 * (blockIdx.x * 64 + t);
    float x = own[0], y = own[1], z = own[2], acc = 0;
    points[t].x = x, points[t].y = y, points[t].z = z;
    __syncthreads();
    for (int j = 0; j < 64; ++j) {
        float4 p = points[j];
        acc += fabsf(p.x - x) + fabsf(p.y - y) + fabsf(p.z - z);
    }
    out[blockIdx.x * 64 + t] = acc;
}
void run_spread(float* xyz, float* out) {
    spread<<<2, 64>>>(xyz, out);
}

// The hash wraps on purpose and feeds an address.
__global__ void hashed_gather(const float* table, unsigned size, unsigned seed, float* out) {
    unsigned i = blockIdx.x * blockDim.x + threadIdx.x, h = (i + seed) * 2654435761u;
    h ^= h >> 15;
    h *= 0x2c1b3c6du;
    out[i] = table[h % size] + table[(i * 40503u * 40503u) >> 22];
}
void run_hashed_gather(float* table, float* out) {
    hashed_gather<<<8, 128>>>(table, 1531, 77, out);
}

// Two halves of a block, each with its own named barrier and its own half of the array.
__global__ void half_reverse(const float* in, float* out) {
    __shared__ float s[2][64];
    int team = threadIdx.x / 64, t = threadIdx.x % 64, i = blockIdx.x * 128 + threadIdx.x;
    s[team][t] = in[i];
    if (team == 0) asm volatile("bar.sync 1, 64;" ::: "memory");
    else asm volatile("bar.sync 2, 64;" ::: "memory");
    out[i] = s[team][63 - t];
}
void run_half_reverse(float* in, float* out) {
    half_reverse<<<2, 128>>>(in, out);
}
