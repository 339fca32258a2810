// flags: -G
struct Row {
    float* start;
    int pitch;
    __device__ float& at(int i) { return start[i * pitch]; }
};
__global__ void strided(float* p) {
    extern __shared__ float t[];
    Row row{t, 2};
    row.at(threadIdx.x) = 1;  // warpgauge: ignore[bank-conflict]
    __syncthreads();
    p[threadIdx.x] = t[0];
}
__global__ void changed(float* p, bool dense) {
    extern __shared__ float t[];
    Row row{t, 2};
    if (dense) row.pitch = 1;
    row.at(threadIdx.x) = 1;
}
void run(float* p) {
    strided<<<8, 64, 256>>>(p);  //: dynamic-shared 508 bytes
    strided<<<8, 64, 512>>>(p);
    changed<<<8, 64, 256>>>(p, true);
}
