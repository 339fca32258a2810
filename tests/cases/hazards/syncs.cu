// Some of these never end, so none is run.

__global__ void a_third_come(float* p) {
    __shared__ float cell[96];
    int t = threadIdx.x;
    cell[t] = p[t];
    __syncwarp();
    if (t % 3 == 0) {
        float keep = cell[t];
        __syncthreads();  //: divergent-sync Thread 1 and 63 more never come to this barrier
        cell[t + 1] = keep;
    }
    __syncthreads();
    p[t] = cell[t];
}
__global__ void two_warps_come(float* p) {
    if (threadIdx.x < 64) {
        p[threadIdx.x] = 1;
        __syncthreads();  //: divergent-sync Threads 64 to 127
    }
    p[threadIdx.x + 128] = 2;
    __syncthreads();
    p[threadIdx.x + 256] = p[255 - threadIdx.x];
}
__global__ void warps_have_roles(float* p) {
    __shared__ float s[64];
    for (int k = 0; k < 4; ++k) {
        if (threadIdx.x < 64) {
            s[threadIdx.x] = p[k];
            __syncthreads();
            __syncthreads();
        } else {
            __syncthreads();
            p[threadIdx.x + k] = s[127 - threadIdx.x];
            __syncthreads();
        }
    }
}
__global__ void counts_too_many(float* p) {
    if (threadIdx.x < 64) asm volatile("bar.sync 1, 96;" ::: "memory");  //: divergent-sync Threads 64 to 127
    __syncthreads();
    p[threadIdx.x] = 0;
}
__global__ void half_vote(float* p) {
    int any = 0;
    if (threadIdx.x < 16) any = __any_sync(~0u, p[threadIdx.x] > 0);  //: divergent-sync this vote
    __syncthreads();
    p[threadIdx.x] = any;
}
__global__ void names_its_half(float* p) {
    float v = p[threadIdx.x];
    if (threadIdx.x < 16) {
        for (int d = 8; d; d /= 2) v += __shfl_down_sync(0xffff, v, d);
    }
    __syncthreads();
    if (threadIdx.x == 0) *p = v;
}
__global__ void masked_by_a_ballot(float* p) {
    float v = p[threadIdx.x];
    unsigned mask = __ballot_sync(~0u, threadIdx.x < 20);
    if (threadIdx.x < 20) v = __shfl_sync(mask, v, 0);
    __syncthreads();
    p[threadIdx.x] = v;
}
__global__ void partial_warp(float* p) {
    float v = p[threadIdx.x];
    for (int d = 16; d; d /= 2) v += __shfl_down_sync(~0u, v, d);  //: divergent-sync which the block lacks
    if (threadIdx.x % 32 == 0) atomicAdd(p, v);
}
__global__ void partial_warp_scans(float* p) {
    float v = p[threadIdx.x];
    for (int d = 1; d < 32; d *= 2) {
        float below = __shfl_up_sync(~0u, v, d);
        if (threadIdx.x % 32 >= d) v += below;
    }
    p[threadIdx.x] = v;
}
__global__ void leaves_before_the_sum(float* p, int n) {
    if (threadIdx.x >= n) return;
    float v = p[threadIdx.x];
    for (int d = 16; d; d /= 2) v += __shfl_xor_sync(~0u, v, d);  //: divergent-sync which never comes to it
    p[threadIdx.x] = v;
}
__global__ void goes_by_data(float* p, const int* rounds) {
    __shared__ float s[128];
    for (int k = 0; k < rounds[blockIdx.x]; ++k) {
        s[threadIdx.x] = p[k + threadIdx.x];
        __syncthreads();
        p[k + threadIdx.x] = s[127 - threadIdx.x];
        if (__syncthreads_or(p[k] < 0)) break;
    }
}
__global__ void goes_round(float* p) {
    __shared__ float s[256];
    s[threadIdx.x] = p[threadIdx.x];
    __syncthreads();
    for (int h = 128; h; h /= 2) {
        if (threadIdx.x < h) {
            s[threadIdx.x] += s[threadIdx.x + h];
            __syncthreads();  //: divergent-sync thread 128 goes on to line
        }
    }
    p[threadIdx.x] = s[0];
}
__global__ void counts_more_than_it_has(float* p) {
    asm volatile("bar.sync 1, 256;" ::: "memory");  //: divergent-sync but the block has 192
}
__global__ void in_the_last_turn(const float* in, float* out, int n) {
    float sum = 0;
    for (int i = threadIdx.x; i < n; i += blockDim.x) sum += __shfl_xor_sync(~0u, in[i], 16);  //: divergent-sync lane 16
    out[threadIdx.x] = sum;
}
__global__ void on_one_line(float* p) { if (threadIdx.x < 8) *p = __shfl_sync(~0u, *p, 4); __syncthreads(); }  //: divergent-sync 8 to 31

void run(float* p, int* rounds) {
    a_third_come<<<1, 96>>>(p);
    two_warps_come<<<1, 128>>>(p);
    warps_have_roles<<<1, 128>>>(p);
    counts_too_many<<<1, 128>>>(p);
    half_vote<<<1, 64>>>(p);
    names_its_half<<<1, 64>>>(p);
    masked_by_a_ballot<<<1, 64>>>(p);
    partial_warp<<<1, 48>>>(p);
    partial_warp_scans<<<1, 48>>>(p);
    leaves_before_the_sum<<<1, 64>>>(p, 50);
    goes_by_data<<<4, 128>>>(p, rounds);
    goes_round<<<1, 256>>>(p);
    counts_more_than_it_has<<<1, 192>>>(p);
    in_the_last_turn<<<1, 64>>>(p, p, 1001);
    on_one_line<<<1, 64>>>(p);
}
