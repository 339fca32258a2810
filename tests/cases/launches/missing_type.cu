// The stand-in for a type that is not defined has a size of its own.
__global__ void fill(float* p) { p[0] = 1; }

void run(float* p) {
    Vector4* cells = nullptr;
    fill<<<1, 4096 / sizeof(Vector4)>>>(p);     //: 4096 warning threads
}
