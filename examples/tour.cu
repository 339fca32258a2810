// Open this file in an editor, or run `warpgauge check examples/tour.cu`.

template <int Cells>
__device__ void smooth(float* cells, int steps) {
    float* mine = cells + (blockIdx.x * blockDim.x + threadIdx.x) * Cells;
    float v[Cells];
#pragma unroll
    for (int i = 0; i < Cells; ++i) v[i] = mine[i];
#pragma unroll 1
    for (int s = 0; s < steps; ++s)
#pragma unroll
        for (int i = 0; i < Cells; ++i) v[i] = fmaf(v[i], 0.5f, v[(i + 1) % Cells]);
#pragma unroll
    for (int i = 0; i < Cells; ++i) mine[i] = v[i];
}

__global__ void relax(float* p, int steps) {
    smooth<74>(p, steps);
}

// The bound makes 1024 threads fit, at a price.
__global__ void __launch_bounds__(1024) capped(float* p, int steps) {
    smooth<74>(p, steps);
}

template <int Cells>
__global__ void tile(float* p, int steps) {
    smooth<Cells>(p, steps);
}

void run(float* p, int blocks) {
    relax<<<blocks, 640>>>(p, 8);
    relax<<<blocks, 1024>>>(p, 8);
    capped<<<blocks, 1024>>>(p, 8);
    tile<8><<<2048, 256>>>(p, 8);
    tile<48><<<2048, 256>>>(p, 8);
}
