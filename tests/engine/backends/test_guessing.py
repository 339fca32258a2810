from pathlib import Path

from programs import figures, plain_nvcc, ring, write
from projects import analyze, build_with

HOST_CALL = (Path(__file__).parents[2] / "cases/findings/host_call.cu").read_text()


def test_relaxed_constexpr_is_guessed_and_marked_unless_the_flags_are_the_builds(tmp_path):
    guessed = analyze(path := write(tmp_path, {"k.cu": HOST_CALL}))
    assert figures(guessed) == plain_nvcc(path, "--expt-relaxed-constexpr") != plain_nvcc(path)
    assert guessed.kernels[0].accuracy == "approximate" and not guessed.diagnostics
    build_with(tmp_path, "", "k.cu")
    built = analyze(path)
    assert figures(built) == plain_nvcc(path) and built.kernels[0].accuracy == "exact"
    assert [(each.code, each.location.line) for each in built.diagnostics] == [("compiler-warning", 3)]


def test_only_a_file_of_the_build_supplies_a_callee(tmp_path):
    files = {
        "k.cu": "__device__ void f(float*, int);\n__global__ void k(float* p, int n) { f(p, n); }\n",
        "f_old.cu": ring("f", 8).replace("__global__", "__device__"),
        "lib/f.cu": ring("f", 64).replace("__global__", "__device__"),
    }
    build_with(tmp_path, "-rdc=true", "k.cu", "lib/f.cu")
    [kernel] = analyze(path := write(tmp_path, files)).kernels
    assert kernel.registers > 64 and kernel.accuracy == "exact"
    build_with(tmp_path, "-rdc=true", "k.cu")
    assert analyze(path).kernels[0].accuracy == "lower-bound"


def test_a_header_that_only_host_code_misses_hides_no_launch(tmp_path):
    text = "#ifndef __CUDA_ARCH__\n#include <absent.h>\n#endif\n" + ring()
    report = analyze(write(tmp_path, {"k.cu": text + "void run(float* p) { ring<<<1, 2048>>>(p, 1); }\n"}))
    assert [(each.code, each.severity) for each in report.diagnostics] == [("launch-will-fail", "error")]


def test_a_warning_about_code_that_no_kernel_calls_changes_nothing(tmp_path):
    unused = HOST_CALL.partition("__global__")[0] + "float on_host() { return blended(1.f, 2.f); }\n"
    guessed = analyze(path := write(tmp_path, {"k.cu": unused + ring()}))
    assert guessed.kernels[0].accuracy == "exact" and not guessed.diagnostics
    build_with(tmp_path, "")
    assert not analyze(path).diagnostics
