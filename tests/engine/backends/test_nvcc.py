import pytest

from programs import PROGRAMS, SCALE, ring, write
from projects import analyze, configured


def messages(report, code):
    return [finding.text for finding in report.diagnostics if finding.code == code]


def test_separate_compilation(tmp_path):
    root = configured("rdc", tmp_path)
    assert [(k.registers, k.accuracy) for k in analyze(root / "kernel.cu").kernels] == [(179, "exact")]
    (root / "material.cu").write_text("")
    [kernel] = analyze(root / "kernel.cu").kernels
    assert (kernel.registers, kernel.accuracy) == (24, "lower-bound")
    assert "settle" in kernel.caveat


def test_the_link_gives_a_templates_shared_memory(tmp_path):
    source = """template <int N> __global__ void k(float* p) { __shared__ float s[N]; s[threadIdx.x] = *p;
    __syncthreads(); *p = s[3]; }\ntemplate __global__ void k<64>(float*);\n"""
    report = analyze(
        write(tmp_path, {"k.cu": source + SCALE}), ["sm_90", "sm_80", "sm_120"], flags=["-rdc=true"]
    )
    assert [kernel.static_shared_bytes for kernel in report.kernels] == [256, 0] * 3


@pytest.mark.quick
def test_flags_that_the_compiler_asks_for_are_guessed():
    report = analyze(PROGRAMS / "parent_child.cu")
    assert (report.compilations[0].flags, report.compilations[0].flags_from) == (("-rdc=true",), "guessed")
    assert [(k.registers, k.launches_kernels) for k in report.kernels] == [(76, False), (24, True)]


def test_errors_from_our_own_guess_are_one_message(tmp_path):
    source = "__global__ void k(int* p) {\n p[0] = A;\n p[1] = B;\n p[2] = C;\n}\n"
    [message] = messages(analyze(write(tmp_path, {"k.cu": source, "Makefile": "all: k.cu"})), "compile-error")
    assert "Makefile does not compile this file" in message and "warpgauge configure" in message


def test_the_includer_that_instantiates_is_preferred(tmp_path):
    macro = "#define INSTANCE(N) \\\n  template __global__ void ring<N>(float*, int)\n"
    files = {"ring.cuh": "template <int N>\n" + ring(cells="N") + macro, ".git/HEAD": ""}
    files |= {f"user{number}.cu": '#include "ring.cuh"\n' for number in range(4)}
    files["instances/72.cu"] = '#include "../ring.cuh"\nINSTANCE(72);\n'
    assert [kernel.name for kernel in analyze(write(tmp_path, files)).kernels] == ["ring<72>"]


def test_a_flag_that_breaks_the_system_headers_is_one_error(tmp_path):
    report = analyze(write(tmp_path, {"k.cu": SCALE}), flags=["-Dint=)"])
    assert len(messages(report, "compile-error")) == 1
