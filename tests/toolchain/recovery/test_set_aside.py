import time

import pytest

import warpgauge
from programs import SCALE, ring, write
from warpgauge.model import Location, Message
from warpgauge.toolchain.front_end import Preprocessed
from warpgauge.toolchain.recovery.host_repairs import HostRepairs

TEMPLATE = "template <int N>\n" + ring(cells="N")


def analyze(tmp_path, source):
    report = warpgauge.analyze(write(tmp_path, {"k.cu": source}), "sm_90")
    return report, [finding for finding in report.diagnostics if finding.code == "compile-error"]


@pytest.mark.parametrize(
    "host",
    [
        "void f(float* p) { typo(p); ring<72><<<1, 1>>>(p, 1); }",
        "void f(float* p) {\n Handle h;\n create(&h, MODE);\n if (use(h) != OK) return;\n"
        " ring<72><<<1, 1>>>(p, count(h));\n}",
        "void f(float* p) {\n cv::Mat m = cv::imread(0);\n int n = m.rows * 2;\n"
        " m.release();\n ring<72><<<n, 1>>>(p, n);\n}",
        "static Handle global;\nvoid check(Status s) {\n switch (s) {\n case BAD: break;\n }\n}\n"
        "void f(float* p) {\n check(go(global));\n ring<72><<<1, 1>>>(p, 1);\n}",
        "struct Model {\n Comm comm;\n float* p;\n};\nvoid f(Model m) {\n send(m.comm);\n"
        " ring<72><<<1, 1>>>(m.p, 1);\n}",
        'void f(float* p) {\n int n = "text";\n for (int i = 0; i < n; ++i) {\n p.x = 1;\n'
        " ring<72><<<1, 1>>>(p, n);\n }\n}",
        "void f(float* p) {\n ring<72><<<1, 1>>>(p, 1);\n g(1, ;\n}",
        "static __device__ int twice(int);\n__device__ int use(int x) { return twice(x); }\n"
        "void g(Desc* a, int n) {\n if (n) {\n }\n}\nstatic __device__ int twice(int x) { return 2 * x; }\n"
        "void f(float* p) {\n ring<72><<<1, 1>>>(p, 1);\n}",
        "using namespace cv;\nvoid f(float* p) {\n ring<72><<<1, 1>>>(p, 1);\n}",
    ],
)
def test_broken_host_code_keeps_template_instances(tmp_path, host):
    report, errors = analyze(tmp_path, TEMPLATE + host)
    assert [(k.name, k.registers, k.accuracy) for k in report.kernels] == [("ring<72>", 80, "exact")]
    assert errors
    assert "set aside" in " ".join(report.compilations[0].notes)


@pytest.mark.parametrize(
    "source",
    [
        "__global__ void k(int* p) { *p = typo; }",
        "__device__ int f() {\n return typo;\n}\n" + SCALE,
        "template <class T> __device__ void f(T t) {\n t.x = 1;\n}\n__global__ void k() { f(1); }",
        "struct S {\n __device__ int f() {\n return typo;\n }\n};\n" + SCALE,
        "__global__ void k(Unknown* p) {}",
    ],
)
def test_an_error_in_device_code_gives_no_figures(tmp_path, source):
    report, errors = analyze(tmp_path, source)
    assert (report.kernels, report.failed, bool(errors)) == ((), True, True)


@pytest.mark.quick
def test_missing_headers_are_one_message(tmp_path):
    source = "#include <mpi_absent.h>\n#include <nccl.h>\n" + SCALE + "void f() { MPI_Init(0); ncclGo(); }"
    report, [error] = analyze(tmp_path, source)
    assert (report.kernels[0].registers, error.location.line) == (8, 1)
    assert "mpi_absent.h" in error.text


@pytest.mark.parametrize(
    "source",
    [
        '#include "config.h"\n#ifndef CELLS\n#define CELLS 8\n#endif\n' + ring(cells="CELLS"),
        "struct Args {\n Handle h;\n int n;\n};\n__global__ void k(Args a, int* p) { *p = a.n; }",
    ],
)
def test_what_could_change_a_figure_marks_it(tmp_path, source):
    assert [kernel.accuracy for kernel in analyze(tmp_path, source)[0].kernels] == ["approximate"]


def test_a_template_whose_launch_was_removed_is_not_called_unused(tmp_path):
    report, _ = analyze(tmp_path, TEMPLATE + 'void f() {\n ring<72><<<1, 1>>>("wrong");\n}')
    assert report.not_instantiated == ()


def test_a_library_that_lacks_a_header_of_its_own(tmp_path):
    library = "#include <absent_blas.h>\nHandle current_handle();\n"
    path = write(tmp_path, {"k.cu": "#include <library.h>\n" + SCALE, "system/library.h": library})
    report = warpgauge.analyze(path, "sm_90", flags=[f"-isystem={tmp_path}/system"])
    assert [kernel.registers for kernel in report.kernels] == [8]


def chain(length, statement, last):
    branches = "".join(f"if (x == {i}) {statement};\nelse " for i in range(length))
    return f"void run(int* p, int x) {{\n{branches}{last};\n}}\n"


@pytest.mark.parametrize(
    "host",
    [
        chain(1200, "p[0] = x", "p[0] = oops"),
        chain(1200, "p[0] = x", "p.x = 1"),
        "void run(int* p) " + "{\n" * 1200 + "p.x = 1;\n" + "}\n" * 1200,
        "namespace a {\n" * 600 + "int x = oops;\n" + "}\n" * 600,
    ],
    ids=["undefined name", "wrong statement", "blocks", "namespaces"],
)
def test_an_error_at_any_depth(tmp_path, host):
    report, errors = analyze(tmp_path, SCALE + host)
    assert ([kernel.registers for kernel in report.kernels], len(errors), report.failures) == ([8], 1, ())


@pytest.mark.parametrize("error", ['identifier "oops" is undefined', "expression must have class type"])
def test_the_time_of_a_repair_grows_with_the_length_of_a_chain(error):
    def seconds(length):
        text = '\n# 1 "/k.cu"\n' + chain(length, "p[0] = oops", "p[0] = oops").replace("\n", " ") + "\n"
        source, started = Preprocessed(b"", text.encode(), frozenset()), time.process_time()
        edits = HostRepairs(source, bool).repairs((Message(error, Location("/k.cu", 1)),), [])
        assert len(edits) > length
        return time.process_time() - started

    assert seconds(8000) < 25 * seconds(1000)
