// Launches at and just past each limit. The program prints each line with the error that it returns.
#include <cstdio>

#define SAY                                                                 \
    printf("%d %s\n", __LINE__, cudaGetErrorName(cudaGetLastError()));      \
    cudaDeviceSynchronize()
#define SAY_ON_DEVICE printf("%d %s\n", __LINE__, cudaGetErrorName(cudaGetLastError()))
#define TILE                                  \
    extern __shared__ float tile[];           \
    __shared__ float fixed[256];              \
    if (p) p[0] = tile[n] + fixed[n];         \
    if (p) fixed[threadIdx.x] = p[1];

__global__ void small(float* p) { if (p) p[0] = 1; }
__global__ void __launch_bounds__(256) bounded(float* p) { if (p) p[0] = 1; }
__global__ void hungry(float* p, int steps) {
    if (!p) return;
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
template <int Copy> __global__ void tiled(float* p, int n) { TILE }
__global__ void __cluster_dims__(4) of_four(float* p) { if (p) p[0] = 1; }
template <int Copy> __global__ void __cluster_dims__(16) of_sixteen(float* p) { if (p) p[0] = 1; }
__global__ void __cluster_dims__() of_any(float* p) { if (p) p[0] = 1; }
__global__ void __launch_bounds__(128, 1, 2) of_two_at_most(float* p) { if (p) p[0] = 1; }
template <int Copy> __global__ void loose(float* p) { if (p) p[0] = 1; }

__global__ void parent(float* p) {
    small<<<1, 1024>>>(p); SAY_ON_DEVICE;
    small<<<1, 1025>>>(p); SAY_ON_DEVICE;
    small<<<0, 32>>>(p); SAY_ON_DEVICE;
    small<<<1, dim3(1, 1, 65)>>>(p); SAY_ON_DEVICE;
    small<<<dim3(1, 65536), 32>>>(p); SAY_ON_DEVICE;
    bounded<<<1, 257>>>(p); SAY_ON_DEVICE;
    hungry<<<1, 768>>>(p, 1); SAY_ON_DEVICE;
    hungry<<<1, 1024>>>(p, 1); SAY_ON_DEVICE;
    tiled<0><<<1, 32, 48129>>>(p, 0); SAY_ON_DEVICE;
    tiled<1><<<1, 32, 65536>>>(p, 0); SAY_ON_DEVICE;
    tiled<1><<<1, 32, 300000>>>(p, 0); SAY_ON_DEVICE;
}

#define IN_CLUSTERS(kernel, grid, size)                                        \
    {                                                                          \
        cudaLaunchConfig_t config = {};                                        \
        cudaLaunchAttribute attribute;                                         \
        attribute.id = cudaLaunchAttributeClusterDimension;                    \
        attribute.val.clusterDim = {size, 1, 1};                               \
        config.gridDim = grid, config.blockDim = 32;                           \
        config.attrs = &attribute, config.numAttrs = 1;                        \
        cudaLaunchKernelEx(&config, kernel, p);                                \
    }

int main() {
    float* p = nullptr;
    int one = 1;
    void* arguments[] = {&p, &one};
    constexpr auto kShared = cudaFuncAttributeMaxDynamicSharedMemorySize;
    constexpr auto kCluster = cudaFuncAttributeNonPortableClusterSizeAllowed;

    small<<<1, 1024>>>(p); SAY;
    small<<<1, 1025>>>(p); SAY;
    small<<<1, dim3(32, 32, 2)>>>(p); SAY;
    small<<<1, dim3(1, 1, 64)>>>(p); SAY;
    small<<<1, dim3(1, 1, 65)>>>(p); SAY;
    small<<<1, 0>>>(p); SAY;
    small<<<0, 32>>>(p); SAY;
    small<<<dim3(1, 65535), 32>>>(p); SAY;
    small<<<dim3(1, 65536), 32>>>(p); SAY;
    small<<<dim3(1, 1, 65536), 32>>>(p); SAY;
    small<<<2147483648u, 32>>>(p); SAY;
    bounded<<<1, dim3(16, 16)>>>(p); SAY;
    bounded<<<1, 257>>>(p); SAY;
    hungry<<<1, 768>>>(p, 1); SAY;
    hungry<<<1, 769>>>(p, 1); SAY;
    cudaLaunchKernel(hungry, 1, 1024, arguments); SAY;
    cudaLaunchKernel(small, 1, 2048, arguments); SAY;

    tiled<0><<<1, 32, 48128>>>(p, 0); SAY;
    tiled<0><<<1, 32, 48129>>>(p, 0); SAY;
    cudaFuncSetAttribute(tiled<1>, kShared, 65536);
    tiled<1><<<1, 32, 65536>>>(p, 0); SAY;
    tiled<1><<<1, 32, 65537>>>(p, 0); SAY;
    cudaFuncSetAttribute(tiled<2>, kShared, 231424);
    tiled<2><<<1, 32, 231424>>>(p, 0); SAY;
    tiled<2><<<1, 32, 231425>>>(p, 0); SAY;
    cudaFuncSetAttribute(tiled<3>, kShared, 231425), cudaGetLastError();
    tiled<3><<<1, 32, 65536>>>(p, 0); SAY;

    of_four<<<32, 32>>>(p); SAY;
    of_four<<<30, 32>>>(p); SAY;
    of_sixteen<0><<<16, 32>>>(p); SAY;
    cudaFuncSetAttribute(of_sixteen<1>, kCluster, 1);
    of_sixteen<1><<<16, 32>>>(p); SAY;
    of_any<<<4, 32>>>(p); SAY;
    IN_CLUSTERS(of_any, 4, 2); SAY;
    IN_CLUSTERS(of_four, 8, 4); SAY;
    IN_CLUSTERS(of_four, 8, 2); SAY;
    IN_CLUSTERS(of_two_at_most, 8, 2); SAY;
    IN_CLUSTERS(of_two_at_most, 8, 4); SAY;
    IN_CLUSTERS(loose<0>, 8, 8); SAY;
    IN_CLUSTERS(loose<0>, 9, 9); SAY;
    IN_CLUSTERS(loose<0>, 7, 2); SAY;
    cudaFuncSetAttribute(loose<1>, kCluster, 1);
    IN_CLUSTERS(loose<1>, 16, 16); SAY;
    IN_CLUSTERS(loose<1>, 32, 32); SAY;

    cudaLaunchCooperativeKernel(small, 8, 1024, arguments); SAY;
    cudaLaunchCooperativeKernel(small, 10000, 1024, arguments); SAY;
    cudaLaunchCooperativeKernel(small, 1, 1025, arguments); SAY;
    cudaLaunchCooperativeKernel(hungry, 1, 1024, arguments); SAY;

    parent<<<1, 1>>>(p); SAY;
}
