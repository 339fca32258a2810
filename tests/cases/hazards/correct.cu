// Each kernel works as it is launched, and a careless simulation says otherwise.
#define T threadIdx.x

__global__ void ring(const float* in, float* out) {
    __shared__ float taps[48];
    if (T < 48) taps[T] = in[T];
    __syncthreads();
    float sum = 0; int at = 0;
    for (int i = 0; i < 1000; ++i) {
        if (at == 48) at = 0;
        sum += taps[at++] * in[i * 64 + T];
    }
    out[T] = sum;
}
__global__ void block_max(const float* in, float* out, int n) {
    __shared__ float s[1024];
    int i = blockIdx.x * 1024 + T;
    if (i < n) s[T] = in[i];
    __syncthreads();
    for (int k = 512; k; k /= 2) {
        if (T < k && i + k < n) s[T] = fmaxf(s[T], s[T + k]);
        __syncthreads();
    }
    if (T == 0) out[blockIdx.x] = s[0];
}
__global__ void staged(float* p, bool use_shared) {
    extern __shared__ float t[];
    float v = p[T];
    if (use_shared) { t[T] = v; __syncthreads(); v = t[255 - T]; }
    p[T] = v;
}
__global__ void biased(float* p, const float* bias) {
    extern __shared__ float t[];
    float v = p[T];
    if (bias) { t[T] = bias[T]; __syncthreads(); v += t[255 - T]; }
    p[T] = v;
}
__global__ void fir(const float* taps, const float* in, float* out, int ntaps) {  // ntaps <= 16
    __shared__ float s[16 + 256];
    if (T < ntaps) s[T] = taps[T];
    s[16 + T] = in[T];
    __syncthreads();
    float sum = 0;
    for (int j = 0; j < ntaps; ++j) sum += s[j] * s[16 + (T + j) % 256];
    out[T] = sum;
}
__global__ void two_arms(const float* in, float* a, int* b) {
    float v = in[T];
    if (T % 2) a[T] = __shfl_xor_sync(0xffffffff, v, 1) * 2;
    else b[T] = (int)__shfl_xor_sync(0xffffffff, v + 1, 1);
}
struct alignas(16) Vec { float x, y, z; };
__global__ void padded(const float* in, Vec* out) {
    __shared__ Vec s[64];
    s[T].x = in[T]; s[T].y = in[T + 64]; s[T].z = in[T + 128];
    __syncthreads();
    out[T] = s[63 - T];
}
__global__ void segments(const int* key, const float* in, float* out) {
    __shared__ float s[128];
    s[T] = in[T];
    __syncthreads();
    if (T == 0 || key[T] != key[T - 1])
        for (int j = T + 1; j < 128 && key[j] == key[T]; ++j) s[T] += s[j];
    __syncthreads();
    out[T] = s[127 - T];
}
__global__ void range(const float* begin, const float* end, float* out) {
    __shared__ float s[64];
    if (begin + T < end) s[T] = begin[T];
    __syncthreads();
    out[T] = s[0];
}
__global__ void reversed(const char* in, char* out, size_t n) {  // n <= 100
    __shared__ char s[100];
    if (T < n) s[T] = in[n - 1 - T];
    __syncthreads();
    if (T < n) out[T] = s[T / 2];
}
__global__ void cas_max(const float* in, float* out) {
    __shared__ int best;
    if (T == 0) best = 0;
    __syncthreads();
    int old = best, assumed;
    do { assumed = old; old = atomicCAS(&best, assumed, __float_as_int(fmaxf(in[T], __int_as_float(assumed)))); } while (assumed != old);
    __syncthreads();
    out[T] = __int_as_float(best);
}
__global__ void one_warp(const float* in, float* out) {  // launched elsewhere with 32
    extern __shared__ float t[];
    t[T] = in[T];
    __syncwarp();
    out[T] = t[(T & 7) * 4 + (T >> 3)];
}
__global__ void one_thread(const int* in, int* out) {  // launched elsewhere with <<<1, 1>>>
    __shared__ int s[64];
    for (int i = 0; i < 64; ++i) s[i] = in[i];
    #pragma unroll 1
    for (int i = 1; i < 64; ++i) s[i] += s[i - 1];
    out[0] = s[in[64]];
}
__global__ void modes(const float* in, float* out, int mode) {  // mode is 0 or 2
    __shared__ float s[64];
    if (mode == 0) s[T] = in[T]; else if (mode == 2) s[T] = __expf(in[T + 64]);
    __syncthreads();
    out[T] = s[63 - T];
}
__global__ void parts(const float* in, float* out, size_t second) {  // second = 256 bytes or more
    extern __shared__ char raw[];
    float* a = (float*)raw; float* b = (float*)(raw + second);
    a[T] = in[T]; b[63 - T] = in[T + 64];
    __syncthreads();
    out[T] = a[63 - T] + b[T];
}
__global__ void tile4(const float* in, float* out, int n) {
    __shared__ float s[1024];
    int base = blockIdx.x * 1024;
    for (int j = T; j < 1024 && base + j < n; j += 256) s[j] = in[base + j];
    __syncthreads();
    if (T == 0) out[blockIdx.x] = s[0];
}
// warpgauge: assume(block = 256, n = 200)
__global__ void assumed(const float* in, float* out, int n) {
    __shared__ float s[256];
    int i = blockIdx.x * 256 + T;
    if (i < n) s[T] = in[i];
    __syncthreads();
    if (T == 0) out[blockIdx.x] = s[0];
}
__global__ void __launch_bounds__(1024) bounded(const float* in, float* out) {  // launched elsewhere with 256
    __shared__ float s[256];
    s[T] = in[T];
    __syncthreads();
    out[T] = s[255 - T];
}
__global__ void halves(float* p, int* q) {
    if (T < 16) {
        float v = p[T];
        #pragma unroll 1
        for (int i = 0; i < 100; ++i) { v = v * v + 1; __syncwarp(); }
        p[T] = v;
    } else {
        int w = q[T];
        #pragma unroll 1
        for (int i = 0; i < 50; ++i) { w = w * w + 1; __syncwarp(); w ^= w >> 3; __syncwarp(); }
        q[T] = w;
    }
    __syncthreads();
    p[T + 32] = q[31 - T];
}
__global__ void test_first(const int* in, int* out) {
    __shared__ int best;
    if (T == 0) best = 0;
    __syncthreads();
    if (in[T] > best) atomicMax(&best, in[T]);
    __syncthreads();
    out[T] = best;
}
__global__ void uniform_data(float* p, const int* config) {
    extern __shared__ float t[];
    float v = p[T];
    if (config[0]) { t[T] = v; __syncthreads(); v = t[255 - T]; }
    p[T] = v;
}
__global__ void default_of_its_warp(const int* keys, int* out) {
    __shared__ int slot[2];
    if (T % 32 == 0) slot[T / 32] = -1;
    if (keys[T] == 7) slot[T / 32] = T;
    __syncthreads();
    out[T] = slot[T % 2];
}
__global__ void hashed(char* p) { p[(blockIdx.x * blockDim.x + T) * 2654435761u] = 1; }
__global__ void matrix_of_its_warp(const uint4* in, unsigned* out) {
    __shared__ uint4 s[64];
    s[T] = in[T];
    unsigned a, b, c, d, at = __cvta_generic_to_shared(&s[T ^ 1]);
    asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0,%1,%2,%3}, [%4];"
                 : "=r"(a), "=r"(b), "=r"(c), "=r"(d) : "r"(at) : "memory");
    out[T] = a + b + c + d;
}
__global__ void meets_before_it_refills(float* p) {
    __shared__ float s[64];
    float sum = 0;
    for (int k = 0; k < 8; ++k) {
        s[T] = __shfl_xor_sync(~0u, p[k * 64 + T], 1);
        __syncwarp();
        sum += s[T ^ 2];
    }
    p[T] = sum;
}
__global__ void shuffles_a_literal(const float* in, float* out) {
    float other = __shfl_down_sync(~0u, in[T], 16);
    int one;
    asm volatile("shfl.sync.bfly.b32 %0, %1, 1, 31, -1;" : "=r"(one) : "n"(1));
    if (T < 16) out[T] = other + one;
}
__global__ void stores_and_returns(float* p, int n) {
    __shared__ float s[64];
    if (T >= n) {
        p[T] = 0;
        return;
    }
    s[T] = p[T];
    __syncthreads();
    p[T] = s[T / 2];
}

void run(float* p, float* q, int* keys, char* bytes, int n, size_t size, bool use) {
    ring<<<1, 64>>>(p, p);
    block_max<<<(n + 1023) / 1024, 1024>>>(p, p, n);
    staged<<<8, 256, use ? 1024 : 0>>>(p, use);
    biased<<<8, 256, q ? 1024 : 0>>>(p, q);
    fir<<<1, 256>>>(p, p, p, n);
    two_arms<<<1, 32>>>(p, p, keys);
    padded<<<1, 64>>>(p, (Vec*)q);
    segments<<<1, 128>>>(keys, p, p);
    range<<<1, 64>>>(p, q, p);
    reversed<<<1, 128>>>(bytes, bytes, size);
    cas_max<<<1, 64>>>(p, p);
    modes<<<1, 64>>>(p, p, n);
    parts<<<1, 64, n>>>(p, p, size);
    tile4<<<(n + 1023) / 1024, 256>>>(p, p, n);
    halves<<<1, 32>>>(p, keys);
    test_first<<<1, 64>>>(keys, keys);
    uniform_data<<<1, 256>>>(p, keys);
    default_of_its_warp<<<1, 64>>>(keys, keys + 64);
    hashed<<<64, 256>>>(bytes);
    matrix_of_its_warp<<<1, 64>>>((uint4*)p, (unsigned*)keys);
    meets_before_it_refills<<<1, 64>>>(p);
    shuffles_a_literal<<<1, 40>>>(p, p);
    stores_and_returns<<<1, 64>>>(p, 50);
}
