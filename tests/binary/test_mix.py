import pytest

from programs import write
from warpgauge.binary.comparing import hunks
from warpgauge.model import CodeLine

SOURCE = """#include <mma.h>
using namespace nvcuda::wmma;
__global__ void k(float4* out, const float4* in, double* d, half* h, int n) {
    __shared__ float tile[64];
    float4 sum = {};
#pragma unroll 1
    for (int i = 0; i < n; ++i) {
        tile[threadIdx.x] = in[i].x / in[i + 64].y;
        __syncthreads();
#pragma unroll 1
        for (int j = 0; j < i; ++j) sum.x = fmaf(sum.x, tile[j], __expf(sum.x));
    }
    out[threadIdx.x] = sum;
    d[0] = d[1] * d[2 + threadIdx.x / n];
    fragment<matrix_a, 16, 16, 16, half, row_major> a;
    fragment<matrix_b, 16, 16, 16, half, row_major> b;
    fragment<accumulator, 16, 16, 16, half> c;
    fill_fragment(a, h[0]), fill_fragment(b, h[1]), fill_fragment(c, h[2]);
    mma_sync(c, a, b, c);
    h[threadIdx.x] = c.x[0] + c.x[7];
}
"""


@pytest.mark.parametrize("arch", ["sm_75", "sm_90", "sm_120"])
def test_the_mix_of_a_kernel_and_of_its_loops(run_json, tmp_path, arch):
    mix = run_json("sass", write(tmp_path, {"k.cu": SOURCE}), "--kernel", "k", "--arch", arch)["mix"]
    wanted = {"division": 2, "double": 1, "barrier": 1, "global_store_128": 1, "global_load_64": 2}
    assert {kind: mix["counts"].get(kind) for kind in wanted} == wanted
    assert mix["counts"]["tensor"] == (2 if arch == "sm_75" else 1)
    outer, inner = mix["loops"]
    assert [(each["line"], each["depth"]) for each in (outer, inner)] == [(7, 1), (11, 2)]
    assert (
        inner["counts"]["fma"],
        inner["counts"]["special_function"],
        inner["counts"]["shared_load_32"],
    ) == (1, 1, 1)
    assert (outer["counts"]["division"], outer["counts"]["shared_store_32"]) == (1, 1)


@pytest.mark.quick
def test_renamed_registers_are_no_difference():
    before = [CodeLine("@P0 FFMA R1, R2.reuse, UR4, 0.5"), CodeLine("BRA `(.L_x_3)")]
    assert hunks(before, [CodeLine("@P2 FFMA R10, R7, UR8, 0.5"), CodeLine("BRA `(.L_x_12)")]) == []
    [hunk] = hunks(before, [CodeLine("@P0 FFMA R1, R2, UR4, 0.25"), before[1]])
    assert [mark for mark, _ in hunk.lines] == ["-", "+", " "]
