// A kernel template that nothing instantiates yet. Try: warpgauge sweep examples/tiles.cuh
#pragma once

// warpgauge: sweep(Tile = {32, 64, 128}, Each = {4, 8, 16}) where(Tile / Each >= 8)
// warpgauge: bench(n = 1024, a = float[n * n] random, b = float[n * n] random, c = float[n * n])
//            grid(n / Tile, n / Tile)
template <int Tile = 64, int Each = 8>
__global__ void __launch_bounds__(Tile * Tile / (Each * Each))
multiply(int n, const float* a, const float* b, float* c) {
    constexpr int Depth = 8, Across = Tile / Each;
    __shared__ float left[Tile][Depth + 1], right[Depth][Tile];
    const int row = threadIdx.x / Across, column = threadIdx.x % Across;
    float sums[Each][Each] = {};
    for (int start = 0; start < n; start += Depth) {
        for (int i = threadIdx.x; i < Tile * Depth; i += Across * Across) {
            left[i / Depth][i % Depth] = a[(blockIdx.y * Tile + i / Depth) * n + start + i % Depth];
            right[i / Tile][i % Tile] = b[(start + i / Tile) * n + blockIdx.x * Tile + i % Tile];
        }
        __syncthreads();
#pragma unroll 1
        for (int k = 0; k < Depth; ++k)
#pragma unroll
            for (int y = 0; y < Each; ++y)
#pragma unroll
                for (int x = 0; x < Each; ++x)
                    sums[y][x] += left[row + y * Across][k] * right[k][column + x * Across];
        __syncthreads();
    }
    c += (blockIdx.y * Tile + row) * n + blockIdx.x * Tile + column;
#pragma unroll
    for (int y = 0; y < Each; ++y)
#pragma unroll
        for (int x = 0; x < Each; ++x) c[y * Across * n + x * Across] = sums[y][x];
}
