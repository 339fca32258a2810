__global__ void fill(float* p) { p[threadIdx.x] = 1; }

void too_wide(float* p) { fill<<<1, 2048>>>(p); }   //: launch-will-fail 2048
void misspelt() { cudaDeviceSynchronise(); }        //: compile-error cudaDeviceSynchronise
