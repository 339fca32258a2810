// flags: --extended-lambda
// Every way to launch. Only `narrow` has a bound.
#include <cuda.h>

__global__ void __launch_bounds__(128) narrow(float* p) { p[0] = 1; }
__global__ void wide(float* p) { p[0] = 2; }

void graphs(cudaGraph_t graph, cudaGraphExec_t exec, void** arguments) {
    cudaGraphNode_t node;
    cudaKernelNodeParams params = {};
    params.func = (void*)narrow, params.gridDim = 8, params.blockDim = 128, params.kernelParams = arguments;
    cudaGraphAddKernelNode(&node, graph, nullptr, 0, &params);  //: 128
    params.blockDim = dim3(16, 16);
    cudaGraphKernelNodeSetParams(node, &params);                //: 256 error launch-bounds
    params.func = (void*)wide;
    cudaGraphExecKernelNodeSetParams(exec, node, &params);      //: 256
}

void driver(void** arguments, CUfunction from_a_module) {
    cudaFunction_t function;
    cudaGetFuncBySymbol(&function, (void*)narrow);
    cuLaunchKernel(function, 8, 1, 1, 64, 1, 1, 0, 0, arguments, nullptr);      //: 64
    cuLaunchKernel(function, 8, 1, 1, 64, 4, 1, 0, 0, arguments, nullptr);      //: 256 error launch-bounds
    cuLaunchCooperativeKernel(function, 99999, 1, 1, 64, 1, 1, 0, 0, arguments);  //: 64 error cooperative-grid
    CUlaunchConfig config = {};
    config.gridDimX = config.gridDimY = config.gridDimZ = config.blockDimY = config.blockDimZ = 1;
    config.blockDimX = 129;
    cuLaunchKernelEx(&config, function, arguments, nullptr);                    //: 129 error launch-bounds
    cuLaunchKernel(from_a_module, 8, 1, 1, 1024, 1, 1, 0, 0, arguments, nullptr);
    cuLaunchKernel(from_a_module, 8, 1, 1, 1025, 1, 1, 0, 0, arguments, nullptr);  //: error
}

void pointers(float* p, int which) {
    (which ? narrow : wide)<<<1, 256>>>(p);                     //: 256, 256 may launch-bounds
    (which ? narrow : wide)<<<1, which ? 128 : 512>>>(p);       //: 128, 512
    void (*both[])(float*) = {wide, narrow};
    for (auto each : both) each<<<1, 160>>>(p);                 //: 160, 160 may launch-bounds
}

void cooperative(float* p) {
    int sms;
    cudaDeviceGetAttribute(&sms, cudaDevAttrMultiProcessorCount, 0);
    cudaLaunchAttribute attribute;
    attribute.id = cudaLaunchAttributeCooperative, attribute.val.cooperative = 1;
    cudaLaunchConfig_t config = {dim3(sms * 8), dim3(256), 0, 0, &attribute, 1};
    cudaLaunchKernelEx(&config, wide, p);                       //: 256
    config.gridDim = sms * 9;
    cudaLaunchKernelEx(&config, wide, p);                       //: 256 error cooperative-grid
}

template <class Body> __global__ void each(Body body) { body(threadIdx.x); }
template <class Body> void forall(int n, Body body) {
    void* arguments[] = {&body};
    auto kernel = &each<Body>;
    cudaLaunchKernel((const void*)kernel, n, 1024, arguments);
}
template <int N> __device__ __forceinline__ void churn(float* p, int rounds) {
    float v[N];
#pragma unroll
    for (int i = 0; i < N; ++i) v[i] = p[i * 1024];
#pragma unroll 1
    for (int r = 0; r < rounds; ++r)
#pragma unroll
        for (int i = 0; i < N; ++i) v[i] = v[i] * 0.75f + v[(i + 3) % N];
#pragma unroll
    for (int i = 0; i < N; ++i) p[i * 1024] = v[i];
}

void lambdas(float* p, int n) {
    auto on_the_host = [&](int i) { return i + n; };
    forall(on_the_host(1), [=] __device__(int i) { p[i] = 0; });    //: 1024
    forall(n, [=] __device__(long i) { p[i] = 1; });                //: 1024
    forall(n, [=] __device__(int i) {                               //: 1024 error registers
        churn<80>(p + i, n);
    });
    forall(n, [=] __device__(int i) { p[i] = 2; });                 //: 1024
}

static void (*const kTable[])(float*) = {wide, narrow};
void from_a_table(float* p, int which) {
    kTable[which]<<<1, 192>>>(p);                               //: 192, 192 may launch-bounds
    for (int i = 0; i < 2; ++i) kTable[i]<<<1, 512 >> 2 * i>>>(p);  //: 128, 512
}
