import warpgauge
from programs import figures, plain_nvcc, ring, write

SOURCE = """\
#include <cub/device/device_reduce.cuh>
#define MAKE(name) __global__ void name(int* p) { *p = 1; }
namespace sim { namespace {
template <typename T, int N>
__global__ void
__launch_bounds__(128, 2)
relax(T* p,
      int n) { __shared__ T s[N]; s[threadIdx.x] = p[n]; __syncthreads(); p[0] = s[n]; }
} }
__constant__ float table[100];
extern "C" __global__ void plain(float* p) { *p = table[threadIdx.x]; }
__global__ void twice(int* p) { *p = 1; }
static __global__ void twice(float* p) { *p = 1; }
MAKE(made)
template <class F> __global__ void unused(F f) {}
#if 0
template <class F> __global__ void compiled_out(F f) {}
#endif
void run(float* p, size_t bytes) {
    sim::relax<float, 8><<<1, 8>>>(p, 1);
    twice<<<1, 1>>>(p);
    cub::DeviceReduce::Sum(p, bytes, p, p, 100);
}
"""


def test_each_kernel_lands_on_the_line_of_its_name(tmp_path):
    path = write(tmp_path, {"k.cu": SOURCE})
    report = warpgauge.analyze(path, "sm_90")
    assert [(k.name, k.line) for k in report.kernels] == [
        ("sim::(anonymous namespace)::relax<float, 8>", 7),
        ("plain", 11),
        ("twice", 12),
        ("twice", 13),
        ("made", 14),
    ]
    assert [(t.name, t.line) for t in report.not_instantiated] == [("unused", 15)]
    relax, plain = report.kernels[:2]
    assert (relax.barriers, relax.bounds.max_threads, relax.bounds.min_blocks, relax.max_block) == (
        1,
        128,
        2,
        128,
    )
    assert plain.constant_bytes == 400
    own = [value for name, value in plain_nvcc(path).items() if "cub" not in name]
    assert sorted(figures(report).values()) == sorted(own)


def test_a_virtual_functions_spills_are_charged_only_to_its_callers(tmp_path):
    virtual = ring("relax").replace("__global__", "__device__ __noinline__ virtual")
    source = f"""struct Ring {{\n{virtual}}};
__global__ void make(Ring** out) {{ *out = new Ring; }}
__global__ void use(Ring** ring, float* p) {{ (*ring)->relax(p, 8); }}"""
    report = warpgauge.analyze(write(tmp_path, {"k.cu": source}), "sm_90", flags=["-maxrregcount=24"])
    assert [(kernel.name, bool(kernel.callee_spills)) for kernel in report.kernels] == [
        ("make", False),
        ("use", True),
    ]


def test_clusters_given_at_the_launch_limit_its_occupancy(tmp_path):
    source = """__global__ void k() {}
void run() {
    cudaLaunchAttribute attribute;
    attribute.id = cudaLaunchAttributeClusterDimension;
    attribute.val.clusterDim = {2, 1, 1};
    cudaLaunchConfig_t config = {dim3(8), dim3(32), 0, 0, &attribute, 1};
    cudaLaunchKernelEx(&config, k);
    k<<<8, 32>>>();
}"""
    report = warpgauge.analyze(write(tmp_path, {"k.cu": source}), "sm_90")
    assert [launch.blocks_per_sm for launch in report.launches] == [8, 32]
