__global__ void transpose(float *out, const float *in, const int *order, int n) {
    __shared__ float tile[32][32];
    const int x = blockIdx.x * 32 + threadIdx.x, y = blockIdx.y * 32 + threadIdx.y;
    tile[threadIdx.y][threadIdx.x] = in[y * 4096 + x];
    __syncthreads();
    out[x * 4096 + y] = tile[threadIdx.x][threadIdx.y];
    if (n) out[order[x]] = 0;
}
void run(float *p, int *order, int n) { transpose<<<dim3(128, 128), dim3(32, 32)>>>(p, p, order, n); }
