// arch: sm_90
struct Point { float x, y, z; };

__global__ void columns(float* out, const float* in, int height) {
    out[threadIdx.x * height + blockIdx.x] = in[blockIdx.x * 256 + threadIdx.x];  //: uncoalesced-access Unless height is 1, this store takes 8× the sectors
}

__global__ void fields(float* out, const Point* p) {
    float x = p[threadIdx.x].x;  //: uncoalesced-access With 2 more beside it
    float y = p[threadIdx.x].y;
    float z = p[threadIdx.x].z;
    out[threadIdx.x] = x * y * z;
}

__global__ void transpose(float* p) {
    __shared__ float tile[32][32];
    tile[threadIdx.y][threadIdx.x] = p[threadIdx.y * 32 + threadIdx.x];
    __syncthreads();
    p[threadIdx.y * 32 + threadIdx.x] = tile[threadIdx.x][threadIdx.y];  //: bank-conflict up to 32 meet in one bank
}

// The store is costly, but runs once after a long loop.
__global__ void sums(float* out, const float* in) {
    float sum = 0;
    for (int i = 0; i < 1000; i++) sum += in[i * 256 + threadIdx.x];
    out[threadIdx.x * 32] = sum;
}

__global__ void gather(float* out, const float* in, const int* index) { out[threadIdx.x] = in[index[threadIdx.x]]; }

__global__ void misaligned(float* out, const float* in) { out[threadIdx.x + 1] = in[threadIdx.x + 3]; }

__global__ void unit_stride(float* p, int stride) { p[threadIdx.x * stride] = 0; }

void launch(float* p) {
    transpose<<<1, dim3(32, 32)>>>(p);
    unit_stride<<<1, 256>>>(p, 1);
}
