import os

import pytest

import warpgauge
from programs import PROGRAMS, ring, write
from reports import SPILLS, summary


@pytest.mark.quick
def test_an_indexed_array_points_at_its_index_and_declaration():
    (finding,) = warpgauge.analyze(PROGRAMS / "indexed_array.cu", "sm_90").diagnostics
    assert (finding.location.column, finding.location.end_column) == (9, 20)
    assert [each.location.line for each in finding.related] == [7]


def test_a_debug_build_has_no_local_arrays():
    assert not warpgauge.analyze(PROGRAMS / "indexed_array.cu", "sm_90", flags=["-G"]).diagnostics


def test_an_array_that_ptxas_keeps_in_registers_is_not_blamed_for_the_frame_of_a_spill(tmp_path):
    few = "float few[4] = {cells[0], cells[1], cells[2], cells[3]};\n    cells[0] = few[steps];\n    float v["
    text = ring(attribute="__maxnreg__(24)").replace("float v[", few)
    assert summary(warpgauge.analyze(write(tmp_path, {"k.cu": text}), "sm_90")) == [(1, *SPILLS)]


def test_an_array_and_a_spill_of_one_kernel_are_told_apart_in_a_header(tmp_path):
    header = "__device__ inline void count(float* p) {\n    int bins[128] = {};\n"
    header += "    bins[int(p[0])] = 1;\n    p[1] = bins[int(p[2])];\n}\n"
    text = '#include "count.cuh"\n' + ring(attribute="__maxnreg__(24)").replace(
        "float v[", "count(cells); float v["
    )
    report = warpgauge.analyze(write(tmp_path, {"k.cu": text, "count.cuh": header}), "sm_90")
    found = [(os.path.basename(f.location.path), f.location.line, f.code) for f in report.diagnostics]
    assert found == [("count.cuh", 3, "local-array"), ("k.cu", 2, "register-spill")]


HELPER = """\
template <typename T> __device__ T pick(const T* p, int n) {
    {T first[SIZE] = {}; first[n] = p[0]; n = first[n + 1];}
    double second[100] = {};
    second[n] = 1;
    return second[n + 1];
}
"""


@pytest.mark.parametrize("flags", [(), ("-rdc=true",)], ids=str)
def test_sizes_and_names_follow_a_header_with_crlf_and_a_bom(tmp_path, flags):
    kernel = '#include "é.cuh"\nstatic __global__ void k(float* p, int n) { *p = pick(p, n); }\n'
    kernel += "void run(float* p) { k<<<1, 1>>>(p, 1); }\n"
    for name, size in (("first", 75), ("renamed", 75), ("renamed", 76)):
        header = "\ufeff// é\n" + HELPER.replace("first", name)
        path = write(tmp_path / "a b", {"k.cu": kernel, "é.cuh": header.replace("\n", "\r\n")})
        report = warpgauge.analyze(path, "sm_90", flags=[f"-DSIZE={size}", *flags])
        said = [each.message.partition(" of local")[0].replace("`", "") for each in report.diagnostics]
        assert said == [f"{name} takes {4 * size} bytes", "second takes 800 bytes"]
        assert report.kernels[0].local_bytes == report.kernels[0].stack_bytes == 1104


def test_a_size_that_cannot_be_asked_for_is_an_upper_bound(tmp_path):
    helper = HELPER.replace("__device__", "__device__ constexpr").replace("SIZE", "3 * 25")
    text = helper + "__global__ void k(float* p, int n) { *p = pick(p, n); }\n"
    first, _ = warpgauge.analyze(write(tmp_path, {"k.cu": text}), "sm_90").diagnostics
    assert first.message.startswith("`first` takes up to 304 bytes")
