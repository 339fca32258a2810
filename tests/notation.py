"""Kernels with every kind of parameter, for the benchmark notation."""

from warpgauge.features.bench.choice import kernel_named
from warpgauge.features.bench.language.comment import parse
from warpgauge.features.bench.plan import BenchPlan

KERNELS = """\
#include <cuda_fp16.h>
struct View { char tag; const short* data; double scale; };
using real = double;
enum class Mode { a, b };
__global__ void saxpy(int n, float a, const float* __restrict__ in, float* y) {}
__global__ void image(unsigned width, unsigned height, uchar4* pixels, bool wrap) { pixels[blockIdx.y] = {}; }
__global__ void mixed(View view, real* r, __half h, float** rows, void* raw, Mode mode, float2 corner, int) {}
extern "C" __global__ void plain(const size_t count, /* first */ unsigned char bytes[], long long) {}
__global__ void __launch_bounds__(160) tiled(float* p) { extern __shared__ float t[]; *p = t[1]; }
namespace a { __global__ void twin() {} }
namespace b { __global__ void twin() {} }
template <typename T, int N>
__global__ void typed(T* out) {}
template __global__ void typed<float, 2>(float*);
template __global__ void typed<int, 2>(int*);
template __global__ void typed<int, 4>(int*);
"""


def plan_of(analysis, name, notation):
    kernel = kernel_named(analysis, name, spec := parse(notation))
    return BenchPlan.of(analysis.code_for(kernel.arch), kernel, KERNELS, spec)
