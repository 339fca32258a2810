// Enough of CUDA for clangd to parse the tests' kernels, whichever toolkit the machine has.
#define __global__
#define __device__
#define __launch_bounds__(threads)
extern struct Index { int x; } threadIdx;
