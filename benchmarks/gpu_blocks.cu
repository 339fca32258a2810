// Kernels of different kinds, each right at any block size that is a multiple of 32.
#define THREAD (blockIdx.x * blockDim.x + threadIdx.x)

// warpgauge: bench(n = 1 << 25, a = 2.5, x = float[n] random, y = float[n] random) threads(n)
__global__ void saxpy(int n, float a, const float* x, float* y) {
    int i = THREAD;
    if (i < n) y[i] += a * x[i];
}

// warpgauge: bench(n = 1 << 23, in = float4[n] random, out = float4[n]) threads(n)
__global__ void wide_copy(int n, const float4* in, float4* out) {
    int i = THREAD;
    if (i < n) out[i] = in[i];
}

// warpgauge: bench(n = 1 << 23, index = int[n] random(0, n), in = float[n] random, out = float[n]) threads(n)
__global__ void gather(int n, const int* index, const float* in, float* out) {
    int i = THREAD;
    if (i < n) out[i] = in[index[i]];
}

// warpgauge: bench(w = 4096, h = 4096, in = float[w * h] random, out = float[w * h]) threads(w, h)
__global__ void stencil(int w, int h, const float* in, float* out) {
    int x = THREAD, y = blockIdx.y * blockDim.y + threadIdx.y, i = y * w + x;
    if (x > 0 && y > 0 && x < w - 1 && y < h - 1)
        out[i] = 0.25f * (in[i - 1] + in[i + 1] + in[i - w] + in[i + w]);
}

// warpgauge: bench(n = 1024, a = float[n * n] random, b = float[n * n] random, c = float[n * n]) threads(n, n)
__global__ void matmul(int n, const float* a, const float* b, float* c) {
    int x = THREAD, y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x >= n || y >= n) return;
    float sum = 0;
    for (int k = 0; k < n; ++k) sum += a[y * n + k] * b[k * n + x];
    c[y * n + x] = sum;
}

// warpgauge: bench(n = 1 << 25, in = int[n] random(0, 8), total = int[1]) threads(n / 8)
__global__ void reduce(int n, const int* in, int* total) {
    __shared__ int partial[32];
    int sum = 0;
    for (int i = THREAD; i < n; i += gridDim.x * blockDim.x) sum += in[i];
    for (int step = 16; step; step /= 2) sum += __shfl_down_sync(~0u, sum, step);
    if (threadIdx.x % 32 == 0) partial[threadIdx.x / 32] = sum;
    __syncthreads();
    if (threadIdx.x) return;
    for (int warp = 1; warp < blockDim.x / 32; ++warp) sum += partial[warp];
    atomicAdd(total, sum);
}

// warpgauge: bench(n = 1 << 25, in = uchar[n] random(0, 256), bins = int[256]) threads(n / 32)
__global__ void histogram(int n, const unsigned char* in, int* bins) {
    __shared__ int own[256];
    for (int i = threadIdx.x; i < 256; i += blockDim.x) own[i] = 0;
    __syncthreads();
    for (int i = THREAD; i < n; i += gridDim.x * blockDim.x) atomicAdd(own + in[i], 1);
    __syncthreads();
    for (int i = threadIdx.x; i < 256; i += blockDim.x) atomicAdd(bins + i, own[i]);
}

// warpgauge: bench(n = 1 << 16, bodies = float4[n] random, pull = float4[n]) threads(n) shared(16 * block)
__global__ void nbody(int n, const float4* bodies, float4* pull) {
    extern __shared__ float4 tile[];
    int i = THREAD;
    float4 me = bodies[i % n], sum = {};
    for (int first = 0; first < n; first += blockDim.x) {
        tile[threadIdx.x] = first + threadIdx.x < n ? bodies[first + threadIdx.x] : float4{};
        __syncthreads();
#pragma unroll 8
        for (int j = 0; j < blockDim.x; ++j) {
            float dx = tile[j].x - me.x, dy = tile[j].y - me.y, dz = tile[j].z - me.z;
            float r = rsqrtf(dx * dx + dy * dy + dz * dz + 0.01f), force = tile[j].w * r * r * r;
            sum.x += dx * force, sum.y += dy * force, sum.z += dz * force;
        }
        __syncthreads();
    }
    if (i < n) pull[i] = sum;
}

// warpgauge: bench(w = 2048, h = 2048, turns = int[w * h]) threads(w, h)
__global__ void mandelbrot(int w, int h, int* turns) {
    int x = THREAD, y = blockIdx.y * blockDim.y + threadIdx.y, count = 0;
    if (x >= w || y >= h) return;
    float re = 3.0f * x / w - 2, im = 3.0f * y / h - 1.5f, a = 0, b = 0;
    for (; count < 1000 && a * a + b * b < 4; ++count) {
        float next = a * a - b * b + re;
        b = 2 * a * b + im, a = next;
    }
    turns[y * w + x] = count;
}

// warpgauge: bench(n = 1 << 23, spot = double[n] random(5, 30), years = double[n] random(0.25, 10),
//                  call = double[n]) threads(n)
__global__ void black_scholes(int n, const double* spot, const double* years, double* call) {
    int i = THREAD;
    if (i >= n) return;
    double spread = 0.3 * sqrt(years[i]), d = (log(spot[i] / 20) + 0.065 * years[i]) / spread;
    call[i] = spot[i] * normcdf(d) - 20 * exp(-0.02 * years[i]) * normcdf(d - spread);
}

// warpgauge: bench(n = 1 << 19, cells = float[72 * n] random, steps = 64) threads(n)
__global__ void many_registers(int n, float* cells, int steps) {
    int thread = THREAD;
    if (thread >= n) return;
    float v[72];
#pragma unroll
    for (int i = 0; i < 72; ++i) v[i] = cells[i * n + thread];
#pragma unroll 1
    for (int s = 0; s < steps; ++s) {
#pragma unroll
        for (int i = 0; i < 72; ++i) v[i] = 0.5f * (v[i] + v[(i + 1) % 72]);
    }
#pragma unroll
    for (int i = 0; i < 72; ++i) cells[i * n + thread] = v[i];
}

// warpgauge: bench(rows = 1 << 15, width = 1024, in = float[rows * width] random, out = float[rows * width])
//            threads(32 * rows)
__global__ void softmax(int rows, int width, const float* in, float* out) {
    int row = THREAD / 32, lane = threadIdx.x % 32;
    if (row >= rows) return;
    float sum = 0;
    for (int i = lane; i < width; i += 32) sum += __expf(in[row * width + i]);
    for (int step = 16; step; step /= 2) sum += __shfl_xor_sync(~0u, sum, step);
    for (int i = lane; i < width; i += 32) out[row * width + i] = __expf(in[row * width + i]) / sum;
}

// warpgauge: bench(n = 1 << 22, sorted = int[n] iota, wanted = int[n] random(0, n), place = int[n]) threads(n)
__global__ void search(int n, const int* sorted, const int* wanted, int* place) {
    int i = THREAD, low = 0, high = n;
    if (i >= n) return;
    while (low < high) {
        int middle = (low + high) / 2;
        if (sorted[middle] < wanted[i]) low = middle + 1;
        else high = middle;
    }
    place[i] = low;
}

// warpgauge: bench(n = 1 << 24, in = float[n + 4096] random, out = float[n]) threads(n / 8)
__global__ void big_tile(int n, const float* in, float* out) {
    __shared__ float window[8 * 1024 + 32];
    int first = 8 * blockIdx.x * blockDim.x, count = min(8 * blockDim.x, n - first);
    for (int i = threadIdx.x; i < count + 32; i += blockDim.x) window[i] = in[first + i];
    __syncthreads();
    for (int i = threadIdx.x; i < count; i += blockDim.x) {
        float sum = 0;
        for (int k = 0; k < 32; ++k) sum += window[i + k];
        out[first + i] = sum;
    }
}
