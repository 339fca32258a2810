// arch: sm_86
// 200,000 bytes fit on sm_90 and not here. A program that asks the device first is not wrong.
#include <cstdio>
#include <cstdlib>

extern __shared__ float tile[];
__global__ void big(float* p) { p[0] = tile[threadIdx.x]; }
constexpr int kBytes = 200000;
constexpr auto kOptIn = cudaFuncAttributeMaxDynamicSharedMemorySize;
#define CHECK(call) if (cudaError_t error = (call)) { puts(cudaGetErrorString(error)); exit(1); }

static cudaDeviceProp properties() {
    cudaDeviceProp found;
    CHECK(cudaGetDeviceProperties(&found, 0));
    return found;
}
void by_field(float* p) {
    if (properties().major >= 9) big<<<1, 32, kBytes>>>(p);
}
void by_early_exit(float* p) {
    int most;
    cudaDeviceGetAttribute(&most, cudaDevAttrMaxSharedMemoryPerBlockOptin, 0);
    if (most < kBytes) exit(2);
    big<<<1, 32, kBytes>>>(p);
}
void by_flag(float* p, int n) {
    int most;
    cudaDeviceGetAttribute(&most, cudaDevAttrMaxSharedMemoryPerBlockOptin, 0);
    bool roomy = false;
    if (most >= kBytes) puts("roomy"), roomy = true;
    if (n && roomy) big<<<1, 32, kBytes>>>(p);
}
void by_name(float* p, int cc) {
    if (cc >= 900) big<<<1, 32, kBytes>>>(p);
}
void by_failed_opt_in(float* p) {
    if (cudaFuncSetAttribute(big, kOptIn, kBytes) == cudaSuccess) big<<<1, 32, kBytes>>>(p);
    else big<<<1, 32, 128>>>(p);                        //: 32
}

void fast_path(float* p) { big<<<1, 32, kBytes>>>(p); }
__attribute__((noinline)) void dispatch(float* p) { fast_path(p); }
void by_caller(float* p) {
    if (properties().sharedMemPerBlockOptin >= kBytes) dispatch(p);
}

__attribute__((noinline)) void require_room() {
    if (properties().sharedMemPerBlockOptin < kBytes) exit(2);
}
void by_gate(float* p) {
    require_room();
    big<<<1, 32, kBytes>>>(p);
}

bool supported;
void probe() { supported = properties().major >= 9; }
void by_global(float* p) {
    if (supported) big<<<1, 32, kBytes>>>(p);
}

bool wanted();
void by_unseen_code(float* p) {
    if (wanted()) big<<<1, 32, kBytes>>>(p);
    if (wanted()) big<<<1, 2048>>>(p);                  //: 2048 error threads
}

void not_guarded(float* p, int n) {
    cudaDeviceProp found;
    CHECK(cudaGetDeviceProperties(&found, 0));
    if (found.major >= 9) puts("a recent GPU");
    if (n == 0) return;
    CHECK(cudaFuncSetAttribute(big, kOptIn, kBytes));
    big<<<found.multiProcessorCount, 32, kBytes>>>(p);  //: 32 error shared-memory
}
