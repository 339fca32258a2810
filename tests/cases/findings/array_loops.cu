// Only a loop with a fixed count can be unrolled, and only a small array then fits in registers.
__global__ void bound_is_a_parameter(float* p, int n) {
    float x[20];
#pragma unroll 1
    for (int i = 0; i < n; ++i) x[i] = p[i];            //: local-array known only at run time
    p[0] = x[3];
}

__global__ void pragma_is_there_already(float* p, int n) {
    float x[20];
#pragma unroll
    for (int i = 0; i < n; ++i) x[i] = p[i];            //: local-array known only at run time
    p[0] = x[3];
}

__global__ void ends_on_data(float* p) {
    float x[20];
    for (int i = 0; p[i] > 0; ++i) x[i] = p[i];         //: local-array known only at run time
    p[0] = x[3];
}

__global__ void steps_on_data(float* p) {
    float x[20];
    int top = 0;
#pragma unroll 1
    for (int i = 0; i < 20; ++i) if (p[i] > 0) x[top++] = p[i];  //: local-array known only at run time
    p[0] = x[3];
}

__global__ void fixed_inside_an_open_one(float* p, int n) {
    float x[20] = {};
    for (int s = 0; s < n; ++s) {
#pragma unroll 1
        for (int i = 0; i < 20; ++i) x[i] += p[i + s];  //: local-array Add #pragma unroll
    }
    p[0] = x[3];
}

__global__ void too_large(float* p) {
    float x[2000];
    for (int i = 0; i < 2000; ++i) x[i] = p[i];         //: local-array Make it smaller
    for (int i = 0; i < 2000; ++i) p[i] = x[1999 - i];
}
