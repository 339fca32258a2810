// flags: -rdc=true
template <int Bound> __global__ void __launch_bounds__(Bound) child(float* p) { p[0] = 1; }

static __device__ void spawn(float* p, int threads) {
    child<256><<<1, threads>>>(p);                      //: 96
}

__global__ void parent(float* p, int n) {
    spawn(p, 96);
    child<64><<<1, 128>>>(p);                           //: 128 error launch-bounds
    child<256><<<n, dim3(16, 8)>>>(p);                  //: 128
    child<256><<<1, n>>>(p);                            //: ?
    child<256><<<1, n > 2 ? 2048 : 32>>>(p);            //: ?
    child<256><<<dim3(1, 70000), 32>>>(p);              //: 32 error grid-dimension
}
