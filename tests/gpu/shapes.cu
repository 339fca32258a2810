// Kernels whose probes need care.
#include <cassert>
#include <cstdio>

struct Mixed { float a; double b; char c; };
struct alignas(64) Wide { float v[32]; };
struct Large { float v[2000]; };

__global__ void empty() {}

__global__ void small_parameters(char c, Mixed m, bool b, short s, float* out) {
    out[threadIdx.x] = c + m.a + m.b + m.c + b + s;
}

__global__ void wide_parameter(int i, const __grid_constant__ Wide w, float* out) { out[i] = w.v[i]; }

__global__ void large_parameter(const __grid_constant__ Large l, float* out) { *out = l.v[threadIdx.x]; }

extern "C" __global__ void add(float* out) { out[threadIdx.x + 1] += 1; }

static __global__ void __launch_bounds__(100, 4) odd_bound(float* out) { out[threadIdx.x] = 1; }
void keep(float* out) { odd_bound<<<1, 100>>>(out); }

__global__ void prints(int* value) {
    assert(*value);
    printf("%d\n", *value);
}

__global__ void many_barriers(int* out) {
    asm volatile("bar.sync 11, 32;");
    out[threadIdx.x] = 1;
}

__global__ void both_kinds_of_shared(float* out) {
    __shared__ char own[20001];
    extern __shared__ double given[];
    own[threadIdx.x] = given[threadIdx.x] = out[0];
    __syncthreads();
    out[threadIdx.x] = own[threadIdx.x ^ 1] + given[threadIdx.x ^ 2];
}
void with_shared(float* out) { both_kinds_of_shared<<<1, 64, 12000>>>(out); }

__device__ __noinline__ int walk(const int* tree, int node) {
    return node < 0 ? 0 : walk(tree, tree[node]) * walk(tree, tree[node + 1]) + 1;
}
__global__ void recursive(int* tree) { tree[0] = walk(tree, threadIdx.x); }

__global__ void stops_at_once(int*) { __trap(); }

__global__ void writes_through_null(int* out) { out[threadIdx.x] = 7; }
