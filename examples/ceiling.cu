// -maxrregcount=32 is a ceiling, and unused variables cost nothing: both kernels get one count.
__global__ void saxpy(float* y, const float* x, float a) {
    y[threadIdx.x] += a * x[threadIdx.x];
}

__global__ void saxpy_with_leftovers(float* y, const float* x, float a) {
    [[maybe_unused]] float b = a + 1, c = b * a, d = c + b, e = d * c;
    y[threadIdx.x] += a * x[threadIdx.x];
}
