// Each bad launch with its good twin. `limits NAME` runs one, as a fault spoils the context for the rest,
// and prints the error at the launch and the error at the next synchronisation.
// setmaxnreg is left out on purpose: its bad launch never ends.
#include <cooperative_groups.h>
#include <cuda.h>
#include <dlfcn.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>

namespace cg = cooperative_groups;

float* p;  // zeros
int one = 1, many = 2000;
CUresult from_driver;

__device__ __forceinline__ void churn(float* p, int steps) {
    float v[72];
#pragma unroll
    for (int i = 0; i < 72; ++i) v[i] = p[threadIdx.x * 72 + i];
#pragma unroll 1
    for (int s = 0; s < steps; ++s)
#pragma unroll
        for (int i = 0; i < 72; ++i) v[i] = fmaf(v[i], 0.5f, v[(i + 1) % 72]);
#pragma unroll
    for (int i = 0; i < 72; ++i) p[threadIdx.x * 72 + i] = v[i];
}
__global__ void small(float* p, int) { p[0] = 1; }
__global__ void hungry(float* p, int steps) { churn(p, steps); }
template <int Copy> __global__ void tiled(float* p) {
    extern __shared__ float tile[];
    tile[threadIdx.x] = p[threadIdx.x];
    __syncthreads();
    p[threadIdx.x] = tile[threadIdx.x ^ 1];
}
template <int Bytes> __global__ void framed(float* p, int i) {
    volatile float frame[Bytes / 4];
    frame[i] = 1;
    p[0] = frame[i + 1];
}
template <typename Body> __global__ void each(Body body) { body(); }
template <typename Body> void forall(Body body) { each<<<1, 1024>>>(body); }

__device__ __noinline__ void meet(cg::grid_group& grid) { cg::sync(grid); }
__global__ void syncs(float* p, int) { p[0] = 1, cg::this_grid().sync(), p[1] = 1; }
__global__ void syncs_in_callee(float* p, int) { auto grid = cg::this_grid(); meet(grid), p[0] = 1; }
__global__ void arrives(float* p, int) { auto grid = cg::this_grid(); grid.barrier_wait(grid.barrier_arrive()); }
__global__ void syncs_if_valid(float* p, int) { auto grid = cg::this_grid(); if (grid.is_valid()) grid.sync(); }

__device__ __noinline__ float walk(const float* p, int depth) {
    volatile float seen[16];
    seen[int(p[0])] = p[depth];
    return depth ? walk(p, depth - 1) * p[1] + seen[int(p[2])] : 0;
}
__global__ void deep(float* p) { p[4096] = walk(p, 200); }
__global__ void shallow(float* p) { p[4096] = walk(p, 3); }
struct Law { __device__ virtual float at(float* p) const = 0; };
struct Flat : Law { __device__ float at(float* p) const override { return p[1]; } };
struct Table : Law {
    __device__ float at(float* p) const override {
        volatile float table[1024];
        for (int i = 0; i < 1024; ++i) table[i] = p[i];
        return table[int(p[0])];
    }
};
__global__ void dispatches(float* p) {
    Law* law = p[0] ? (Law*)new Flat : new Table;
    p[4096] = law->at(p);
}

#define CASE extern "C" void
#define ARGUMENTS void* arguments[] = {&p, &one}
#define BY_DRIVER(kernel, threads)                  \
    ARGUMENTS;                                      \
    cudaFunction_t function;                        \
    cudaGetFuncBySymbol(&function, (void*)kernel);  \
    from_driver = cuLaunchKernel((CUfunction)function, 1, 1, 1, threads, 1, 1, 0, 0, arguments, nullptr)
#define AS_NODE(kernel, threads)                                                              \
    ARGUMENTS;                                                                                \
    cudaGraph_t graph;                                                                        \
    cudaGraphNode_t node;                                                                     \
    cudaGraphExec_t ready;                                                                    \
    cudaGraphCreate(&graph, 0);                                                               \
    cudaKernelNodeParams k = {};                                                              \
    k.func = (void*)kernel, k.gridDim = 1, k.blockDim = threads, k.kernelParams = arguments;  \
    if (!cudaGraphAddKernelNode(&node, graph, nullptr, 0, &k) && !cudaGraphInstantiate(&ready, graph)) \
        cudaGraphLaunch(ready, 0)
#define BY_EX(blocks, is_cooperative)                                                       \
    cudaLaunchConfig_t config = {};                                                         \
    cudaLaunchAttribute attribute;                                                          \
    attribute.id = cudaLaunchAttributeCooperative, attribute.val.cooperative = is_cooperative; \
    config.gridDim = blocks, config.blockDim = 256, config.attrs = &attribute, config.numAttrs = 1; \
    cudaLaunchKernelEx(&config, syncs, p, 1)
#define PER_SM(blocks)                                                \
    ARGUMENTS;                                                        \
    int sms;                                                          \
    cudaDeviceGetAttribute(&sms, cudaDevAttrMultiProcessorCount, 0);  \
    cudaLaunchCooperativeKernel((void*)syncs, sms * blocks, 256, arguments)
#define WIDEST(kernel)                    \
    cudaDeviceProp device;                \
    cudaGetDeviceProperties(&device, 0);  \
    kernel<<<1, device.maxThreadsPerBlock>>>(p, 1)
constexpr auto kShared = cudaFuncAttributeMaxDynamicSharedMemorySize;

CASE lowered_bad() { cudaFuncSetAttribute(tiled<0>, kShared, 16384); tiled<0><<<1, 32, 16385>>>(p); }
CASE lowered_good() { cudaFuncSetAttribute(tiled<1>, kShared, 16384); tiled<1><<<1, 32, 16384>>>(p); }
CASE sync_bad() { syncs<<<8, 256>>>(p, 1); }
CASE sync_good() { ARGUMENTS; cudaLaunchCooperativeKernel((void*)syncs, 8, 256, arguments); }
CASE sync_one_block_bad() { syncs<<<1, 32>>>(p, 1); }
CASE sync_if_valid_good() { syncs_if_valid<<<8, 256>>>(p, 1); }
CASE sync_in_callee_bad() { syncs_in_callee<<<8, 256>>>(p, 1); }
CASE sync_in_callee_good() { ARGUMENTS; cudaLaunchCooperativeKernel((void*)syncs_in_callee, 8, 256, arguments); }
CASE arrive_bad() { arrives<<<8, 256>>>(p, 1); }
CASE arrive_good() { ARGUMENTS; cudaLaunchCooperativeKernel((void*)arrives, 8, 256, arguments); }
CASE sync_by_driver_bad() { BY_DRIVER(syncs, 256); }
CASE sync_by_ex_bad() { BY_EX(8, 0); }
CASE frame_bad() { framed<560000><<<1, 1>>>(p, 1); }
CASE frame_at_limit_bad() { framed<524288><<<1, 1>>>(p, 1); }
CASE reservation_bad() { framed<400000><<<1, 1>>>(p, 1); }
CASE reservation_good() { framed<100000><<<1, 1>>>(p, 1); }
CASE reservation_by_driver_bad() { BY_DRIVER(framed<400000>, 1); }
CASE recursion_bad() { deep<<<1, 32>>>(p); }
CASE recursion_good() { shallow<<<1, 32>>>(p); }
CASE virtual_good() { dispatches<<<1, 32>>>(p); }
CASE driver_bad() { BY_DRIVER(hungry, 1024); }
CASE driver_good() { BY_DRIVER(hungry, 512); }
CASE node_bad() { AS_NODE(small, 2048); }
CASE node_registers_bad() { AS_NODE(hungry, 1024); }
CASE node_good() { AS_NODE(small, 1024); }
CASE ex_bad() { BY_EX(1057, 1); }
CASE ex_good() { BY_EX(1056, 1); }
CASE per_sm_bad() { PER_SM(9); }
CASE per_sm_good() { PER_SM(8); }
CASE pointer_bad() { auto kernel = &hungry; kernel<<<1, 1024>>>(p, 1); }
CASE pointer_good() { auto kernel = &hungry; kernel<<<1, 512>>>(p, 1); }
CASE lambda_bad() { float* q = p; int n = one; forall([=] __device__() { churn(q, n); }); }
CASE lambda_good() { float* q = p; forall([=] __device__() { q[0] = 1; }); }
CASE min_bad() { hungry<<<1, std::min(many, 1024)>>>(p, 1); }
CASE min_good() { hungry<<<1, std::min(many, 512)>>>(p, 1); }
CASE widest_bad() { WIDEST(hungry); }
CASE widest_good() { WIDEST(small); }
CASE dynamic_shared_bad() { tiled<2><<<64, 1024>>>(p); }
CASE dynamic_shared_good() { tiled<2><<<64, 1024, 4096>>>(p); }

int main(int, char** words) {
    alarm(30);
    if (cudaMalloc(&p, 1 << 20) || cudaMemset(p, 0, 1 << 20)) return 1;
    ((void (*)())dlsym(RTLD_DEFAULT, words[1]))();
    const char* at_launch = cudaGetErrorName(cudaGetLastError());
    if (from_driver) cuGetErrorName(from_driver, &at_launch);
    printf("%s,%s,%s\n", words[1], at_launch, cudaGetErrorName(cudaDeviceSynchronize()));
}
