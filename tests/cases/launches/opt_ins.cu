extern __shared__ float tile[];
template <int Copy> __global__ void tiled(float* p) { p[0] = tile[threadIdx.x]; }
constexpr auto kOptIn = cudaFuncAttributeMaxDynamicSharedMemorySize;
void configure_elsewhere(const void* kernel);

template <class Kernel> void opt_in(Kernel kernel, int bytes) {
    if (cudaFuncSetAttribute(kernel, kOptIn, bytes) != cudaSuccess) cudaDeviceReset();
}

void run(float* p, int n) {
    tiled<0><<<1, 32, 49152>>>(p);      //: 32
    tiled<0><<<1, 32, 49153>>>(p);      //: 32 error shared-opt-in
    tiled<0><<<1, 32, n>>>(p);          //: 32
    tiled<1><<<1, 32, 65536>>>(p);      //: 32
    tiled<1><<<1, 32, 65537>>>(p);      //: 32 error shared-opt-in
    tiled<2><<<1, 32, 100000>>>(p);     //: 32
    tiled<2><<<1, 32, 232449>>>(p);     //: 32 error shared-memory
    tiled<3><<<1, 32, 65536>>>(p);      //: 32
    tiled<4><<<1, 32, 65536>>>(p);      //: 32 error shared-opt-in
    tiled<5><<<1, 32, 65536>>>(p);      //: 32 warning shared-opt-in
    tiled<7><<<1, 32, 65536>>>(p);      //: 32
    tiled<8><<<1, 32, 65536>>>(p);      //: 32
    tiled<6><<<1, 32, 65536>>>(p);      //: 32 error shared-opt-in
}

void set_up(int n) {
    cudaFuncSetAttribute(tiled<1>, kOptIn, 65536);
    cudaFuncSetAttribute((const void*)tiled<2>, kOptIn, n);
    opt_in(tiled<3>, 65536);
    cudaFuncSetAttribute(tiled<4>, cudaFuncAttributePreferredSharedMemoryCarveout, 100);
    configure_elsewhere((const void*)tiled<5>);
    cudaFuncSetAttribute(tiled<6>, kOptIn, 300000);
}

static const bool at_start = [] { return cudaFuncSetAttribute(tiled<7>, kOptIn, 65536) == cudaSuccess; }();

inline void allow() { cudaFuncSetAttribute(tiled<8>, kOptIn, 65536); }
inline void for_other_files() { allow(); }
