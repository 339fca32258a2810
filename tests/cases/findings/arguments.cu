struct Small { float cells[6]; };
struct Large { float cells[200]; };
template <class T> __device__ __noinline__ float at(const T& table, int i) { return table.cells[i]; }

__global__ void second_parameter(float* p,
                                 Large unused,
                                 Large table,           //: argument-copy copies table to 800 bytes
                                 int i) {
    p[0] = at(table, i) + unused.cells[2];
}

__global__ void unrolled_copy(Small table, float* p) {  //: argument-copy 24 bytes
    p[0] = at(table, threadIdx.x);
}

__global__ void changed(Large table, float* p) {        //: argument-copy the kernel changes it
    table.cells[threadIdx.x] = p[0];
    p[1] = table.cells[blockIdx.x];
}

__global__ void read_in_place(Large table, float* p) { p[0] = table.cells[threadIdx.x]; }

__global__ void in_constant(const __grid_constant__ Large table, float* p) { p[0] = at(table, threadIdx.x); }

__global__ void own_array(Large table, float* p) {
    float mixed[200] = {table.cells[0], p[1], p[2]};
    p[0] = mixed[threadIdx.x];                          //: local-array mixed takes 800 bytes
}
