__global__ void __cluster_dims__(2, 2) square(float* out) { out[threadIdx.x] = 1; }
void narrow(float* out) { square<<<dim3(2, 2), 32>>>(out); }

__global__ void __cluster_dims__(8) eight(float* out) { out[threadIdx.x] = 1; }
void eights(float* out) { eight<<<8, 64>>>(out); eight<<<8, 1024>>>(out); }

__global__ void __cluster_dims__(16) not_portable(float* out) { out[threadIdx.x] = 1; }

__global__ void __cluster_dims__() sized_at_launch(float* out) { out[threadIdx.x] = 1; }

__global__ void __cluster_dims__() __launch_bounds__(64, 1, 4) small_and_sized_at_launch(float* out) { *out = 1; }

#if __CUDACC_VER_MAJOR__ >= 13
__global__ void __block_size__((64, 2, 1)) fixed_block(float* out) { out[threadIdx.x] = 1; }

__global__ void __block_size__((64, 2, 1), (2, 1, 1)) fixed_pair(float* out) { out[threadIdx.x] = 1; }
#endif
