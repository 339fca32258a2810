template <int Copy> __global__ void tiled(float* p) { extern __shared__ float s[]; s[threadIdx.x] = p[0], p[1] = s[1]; }
constexpr auto kShared = cudaFuncAttributeMaxDynamicSharedMemorySize;

void in_order(float* p) {
    cudaFuncSetAttribute(tiled<0>, kShared, 16384);
    tiled<0><<<1, 32, 16384>>>(p);  //: 32
    tiled<0><<<1, 32, 32768>>>(p);  //: 32 error shared-opt-in
    cudaFuncSetAttribute(tiled<0>, kShared, 65536);
    tiled<0><<<1, 32, 65536>>>(p);  //: 32
}
void set_up() { cudaFuncSetAttribute(tiled<1>, kShared, 1024); }
void perhaps_later(float* p) { tiled<1><<<1, 32, 2048>>>(p); }  //: 32 warning shared-opt-in
void refused_call(float* p) {
    cudaFuncSetAttribute(tiled<2>, kShared, 1 << 20);
    tiled<2><<<1, 32, 32768>>>(p);  //: 32
}
void lowered_afterwards(float* p) {
    tiled<3><<<1, 32, 40000>>>(p);  //: 32
    cudaFuncSetAttribute(tiled<3>, kShared, 1024);
    tiled<3><<<1, 32, 1024>>>(p);   //: 32
}
void only_if_allowed(float* p) {
    if (cudaFuncSetAttribute(tiled<4>, kShared, 400000) == cudaSuccess) tiled<4><<<1, 32, 400000>>>(p);
}
