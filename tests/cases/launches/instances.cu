// flags: --extended-lambda
// Only the right overload or instance has the bound that the launch breaks.
__global__ void __launch_bounds__(128) scale(float* p) { p[0] = 1; }
__global__ void scale(double* p) { p[0] = 1; }
template <class T> __global__ void __launch_bounds__(sizeof(T) * 32) fill(T* p) { p[0] = 1; }
template <> __global__ void __launch_bounds__(64) fill<char>(char* p) { p[0] = 2; }
template <class F> __global__ void __launch_bounds__(64) apply(F f) { f(); }
__global__ void __block_size__((256, 1, 1)) fixed(float* p) { p[0] = 1; }
__global__ void defined_elsewhere(float* p);

inline float* cleared(float* p) {
    scale<<<1, 32>>>(p);                                //: 32
    return p;
}

void run(float* f, double* d, char* c) {
    scale<<<1, 256>>>(f);                               //: 256 error launch-bounds
    scale<<<1, 256>>>(d);                               //: 256
    fill<<<1, 256>>>(f);                                //: 256 error launch-bounds
    fill<<<1, 256>>>(d);                                //: 256
    fill<<<1, 64>>>(c);                                 //: 64
    fill<<<1, 65>>>(c);                                 //: 65 error launch-bounds
    scale<<<1, 512>>>((double*)cleared(f));             //: 512
    apply<<<1, 128>>>([=] __device__() { f[0] = 1; });  //: 128 error launch-bounds
    fixed<<<4>>>(f);                                    //: 256
    defined_elsewhere<<<1, 1024>>>(f);
    defined_elsewhere<<<1, 1025>>>(f);                  //: error
}
