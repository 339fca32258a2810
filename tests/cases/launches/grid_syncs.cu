#include <cooperative_groups.h>
namespace cg = cooperative_groups;

__device__ __noinline__ void meet(const cg::grid_group& grid) { cg::sync(grid); }
__global__ void always(float* p) { p[0] = 1, cg::this_grid().sync(), p[1] = 1; }
__global__ void in_callee(float* p) { meet(cg::this_grid()), p[0] = 1; }
__global__ void in_steps(float* p, int n) { for (int i = 0; i < n; ++i) p[i] = 1, cg::this_grid().sync(); }
__global__ void if_valid(float* p) { auto grid = cg::this_grid(); if (grid.is_valid()) grid.sync(); }
__global__ void if_asked(float* p, bool asked) { if (asked) cg::this_grid().sync(); }
__global__ void in_mode(float* p, int mode) { if (mode == 2) cg::this_grid().sync(); }
__global__ void ranks(float* p) { if (!p) __trap(); p[cg::this_grid().thread_rank()] = 1; }

void run(float* p, int n) {
    void* arguments[] = {&p};
    cudaLaunchCooperativeKernel((void*)always, 8, 64, arguments);  //: 64
    always<<<8, 64>>>(p);  //: 64 error grid-sync
    in_callee<<<8, 64>>>(p);  //: 64 error grid-sync
    in_steps<<<8, 64>>>(p, n);  //: 64 warning grid-sync
    if_valid<<<8, 64>>>(p);  //: 64
    if_asked<<<8, 64>>>(p, false);  //: 64
    in_mode<<<8, 64>>>(p, 1);  //: 64
    ranks<<<8, 64>>>(p);  //: 64
}
