import subprocess

import pytest

from programs import write
from projects import analyze, commit
from warpgauge.toolchain.discovery import find_nvcc

WORK = "p[threadIdx.x] *= 2;"
HOPPER = "defined(__CUDA_ARCH_FEAT_SM90_ALL)"


def guarded(condition, otherwise, work=WORK):
    return f"#if {condition}\n{work}\n#else\n{otherwise}\n#endif\n"


def source(body, before=""):
    return (
        f"#include <cassert>\n#include <cstdio>\n{before}\n"
        f"__global__ void k(float* p, int n) {{\n{body}\n}}\n"
        "void run(float* p) { k<<<4, 64>>>(p, 1); }\n"
    )


MESSAGE = 'if (!threadIdx.x) printf("no");'
IN_A_CALLEE = f"__device__ void step(float* p) {{\n{guarded(HOPPER, MESSAGE)}}}"
EMPTY = {
    "a trap": (source(guarded(HOPPER, 'printf("no"); __trap();')), "sm_90", "sm_90a"),
    "an assert": (source(guarded("__CUDA_ARCH__ >= 800", "assert(false);")), "sm_75", "sm_80"),
    "nothing": (source(guarded("defined(__CUDA_ARCH_FEAT_SM120_ALL)", "")), "H100", "sm_120a"),
    "an older target": (source(guarded(HOPPER, "")), "RTX 5090", "sm_90a"),
    "under a condition": (source(f"if (n) {{\n{guarded(HOPPER, '__trap();')}}}"), "sm_90", "sm_90a"),
    "a message in a callee": (source("step(p);", IN_A_CALLEE), "sm_90", "sm_90a"),
    "a target that the guard names": (source(guarded("__CUDA_ARCH__ == 890", MESSAGE)), "sm_90", "sm_89"),
    "a mistyped guard": (source(guarded("defined(__CUDA_ARCH_FEAT_SM90_AL)", "")), "H100", None),
}
NOT_EMPTY = {
    "nothing to do": source(""),
    "a greeting": source(guarded("__CUDA_ARCH__ >= 800", 'printf("old");', 'printf("new");')),
    "a check of data": source("assert(p[threadIdx.x] > 0);"),
    "a check of an argument": source("if (n < 0) __trap();"),
    "a check of the block": source("assert(blockDim.x == 64);"),
    "a guard that holds": source(guarded("__CUDA_ARCH__ >= 700", "", "__syncthreads();")),
    "a portable body": source(guarded(HOPPER, "p[0] = 1;")),
    "a macro of the user's": source(guarded("defined(TRACE)", "")),
}


@pytest.mark.parametrize("case", EMPTY)
def test_a_body_that_is_compiled_out(run_json, tmp_path, case):
    text, arch, target = EMPTY[case]
    write(tmp_path, {"k.cu": text})
    report = run_json("check", "k.cu", "--arch", arch)
    [finding], [kernel], [launch] = report["diagnostics"], report["kernels"], report["launches"]
    assert (finding["code"], finding["line"]) == ("empty-kernel", kernel["line"])
    assert (f"on {target}:" if target else "Check the conditions") in finding["message"]
    assert (kernel["occupancy"], launch["occupancy"]) == (None, None)


@pytest.mark.parametrize("case", NOT_EMPTY)
def test_a_kernel_that_is_meant_to_do_little(tmp_path, case):
    report = analyze(write(tmp_path, {"k.cu": NOT_EMPTY[case]}), "sm_90")
    assert not report.diagnostics and not report.kernels[0].emptiness


def test_of_a_templates_instances_only_those_that_another_target_has(tmp_path):
    body = f"if (Kind == 0) __trap();\nelse if (Kind == 1) {{\n{guarded(HOPPER, '__trap();')}}} else {WORK}"
    text = f"template <int Kind> __global__ void k(float* p) {{\n{body}\n}}\n"
    launches = "".join(f"k<{kind}><<<1, 32>>>(p);" for kind in range(3))
    report = analyze(write(tmp_path, {"k.cu": f"{text}void run(float* p) {{ {launches} }}"}), "sm_90")
    assert [bool(kernel.emptiness) for kernel in report.kernels] == [True, True, False]
    assert [finding.message[:17] for finding in report.diagnostics] == ["`k<1>` only traps"]


@pytest.mark.parametrize("case", ["a trap", "a message in a callee"])
def test_a_stub_in_a_binary(tmp_path, case):
    write(tmp_path, {"k.cu": EMPTY[case][0]})
    command = [find_nvcc(), "-c", "k.cu", "-arch=sm_90a", "-gencode=arch=compute_80,code=sm_80"]
    subprocess.run(command, cwd=tmp_path, check=True)
    [finding] = analyze(tmp_path / "k.o", ["H100", "RTX 4090", "RTX 5090"]).diagnostics
    assert (finding.code, finding.archs) == ("empty-kernel", ("sm_120", "sm_89"))


@pytest.mark.parametrize("otherwise", ["", "__trap();"])
def test_losing_a_body_is_a_regression_and_gaining_one_is_not(run, tmp_path, otherwise):
    whole = source(guarded(HOPPER, otherwise))
    stub = whole.replace("SM90_ALL", "SM90_AL")
    for before, now, status, words in (
        (whole, stub, 1, "its body is gone"),
        (stub, whole, 0, "has a body now"),
    ):
        commit(tmp_path, {"k.cu": before})
        run("baseline", "k.cu", "--arch=H100", "-o", "base.json")
        write(tmp_path, {"k.cu": now})
        assert words in run("check", "k.cu", "--arch=H100", "--against=HEAD", status=status).stdout
        assert words in run("check", "k.cu", "--baseline=base.json", status=status).stdout


def test_a_kernel_that_only_prints_in_machine_code_and_in_ptx(tmp_path):
    write(tmp_path, {"k.cu": '#include <cstdio>\n__global__ void k(float x) { printf("%f", x); }'})
    subprocess.run([find_nvcc(), "-c", "k.cu", "-arch=sm_80"], cwd=tmp_path, check=True)
    report = analyze(tmp_path / "k.o", ["A100", "H100"])
    assert [kernel.emptiness for kernel in report.kernels] == [None, None]


def test_a_stub_wins_no_sweep_and_is_not_tuned(run, run_json, tmp_path):
    write(
        tmp_path,
        {"k.cu": f"template <int N> __global__ void k(float* p) {{ if (N > 1) __trap(); else {WORK} }}"},
    )
    rows = run_json("sweep", "k.cu", "--try=N=1,2", "--arch=A100", "--brief")["variants"]
    assert {row["values"]["N"]: row["unbeaten"] for row in rows} == {"1": True, "2": False}
    write(tmp_path, {"k.cu": EMPTY["a trap"][0]})
    assert "no body on sm_90" in run("tune", "k.cu", "--arch=sm_90", status=2).stderr
