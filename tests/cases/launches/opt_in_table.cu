// An opt-in of a kernel that is not known may be of any kernel whose address is kept, and of no other.
extern __shared__ float tile[];
template <int Copy> __global__ void tiled(float* p) { p[0] = tile[threadIdx.x]; }
void (*table[])(float*) = {tiled<0>, tiled<1>};

void set_up(int count) {
    for (int i = 0; i < count; ++i) cudaFuncSetAttribute(table[i], cudaFuncAttributeMaxDynamicSharedMemorySize, 65536);
}

void run(float* p) {
    tiled<1><<<1, 32, 65536>>>(p);      //: 32
    tiled<2><<<1, 32, 65536>>>(p);      //: 32 error shared-opt-in
}
