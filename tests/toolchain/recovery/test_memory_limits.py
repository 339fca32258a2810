"""A kernel over one of the compiler's limits costs only its own figures."""

import pytest

import warpgauge
from programs import figures, plain_nvcc, write

SHARED = """\
template <typename T> __global__ void update(T* f) {
    __shared__ T halo[7168];
    halo[threadIdx.x] = f[0];
    __syncthreads();
    f[threadIdx.x] = halo[7167 - threadIdx.x];
}
template __global__ void update<float>(float*);
"""
TOO_SHARED = "template __global__ void update<double>(double*);\n"
TOO_CONSTANT = """\
__constant__ float second[10000];
__global__ void other(float* out, int i) { *out = second[i]; }
"""
CONSTANT = TOO_CONSTANT.replace("second", "first").replace("other", "look")
PARAMETERS = """\
template <int N> struct Table { double c[N]; };
template <class T> __global__ void combine(T table, double* out) { *out = table.c[7]; }
template __global__ void combine(Table<8>, double*);
"""
TOO_LARGE = "void run(Table<5000>& table) { combine<<<1, 64>>>(table, nullptr); }\n"
WIDE = "__global__ void clear(float* f) { *f = 0; }\nvoid wide(float* f) { clear<<<1, 2048>>>(f); }\n"


@pytest.mark.parametrize(
    ("good", "bad", "line", "words", "related"),
    [
        (SHARED, TOO_SHARED, 1, "update<double> needs 57,344 bytes", (2, "halo takes 57,344 bytes")),
        (CONSTANT, TOO_CONSTANT, 3, "80,000 bytes", (1, "first takes 40,000 bytes")),
        (PARAMETERS, TOO_LARGE, 2, "40,008 bytes", (2, "table takes 40,000 bytes")),
    ],
    ids=["shared", "constant", "parameters"],
)
def test_the_others_keep_their_figures_and_verdicts(tmp_path, good, bad, line, words, related):
    path = write(tmp_path, {"k.cu": good + bad + WIDE, "twin.cu": good + WIDE})
    report = warpgauge.analyze(path, "sm_90")
    error, launch = report.diagnostics
    assert (error.code, error.location.line, launch.code) == ("compile-error", line, "launch-will-fail")
    assert words in error.text
    assert related in [(each.location.line, each.message) for each in error.related]
    assert figures(report) == plain_nvcc(tmp_path / "twin.cu")


@pytest.mark.parametrize("flag", ["-rdc=true", "-G"])
def test_separate_compilation(tmp_path, flag):
    report = warpgauge.analyze(write(tmp_path, {"k.cu": SHARED + TOO_SHARED}), "sm_90", flags=[flag])
    assert [(k.name, k.static_shared_bytes) for k in report.kernels] == [("update<float>", 28672)]
    assert "update<double> needs 57,344" in report.diagnostics[0].text


async def test_break_fix_and_undo(editor, tmp_path):
    uri = editor.open(write(tmp_path, {"k.cu": SHARED}))
    await editor.idle(uri)
    for text in (SHARED + TOO_SHARED, SHARED, "\n" + SHARED + TOO_SHARED):
        editor.change(uri, text)
        hints = str(await editor.settled_hints(uri))
        assert "regs" in hints
        assert ("1 instance does not compile" in hints) == (TOO_SHARED in text)
        line = 1 + text.startswith("\n")
        assert editor.codes(uri) == ([("compile-error", line)] if TOO_SHARED in text else [])
