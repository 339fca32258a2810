"""Past a limit on the work, a launch keeps its finding or gets not-checked. It is never passed in silence."""

import pytest

import warpgauge
from programs import write
from warpgauge.ptx import paths

WILL, MAY, NOT_CHECKED = "launch-will-fail", "launch-may-fail", "not-checked"
HEAD = "#include <algorithm>\n__global__ void k() {}\nvoid work(int);\n"
KEPT = "__attribute__((noinline))"


def repeated(text, count):
    return " ".join(text.replace("#", str(number)) for number in range(count))


def sum_of_choices(count):
    return "32" + "".join(f" + (flags[{bit}] ? {1 << bit} : 0)" for bit in range(count))


# Each is one line, with the findings that it gets.
CODE = {
    "a loop of 64 turns": ("void f() { for (int t = 32; t <= 2048; t += 32) k<<<1, t>>>(); }", {MAY}),
    "a loop of 2048 turns": ("void f() { for (int t = 1; t <= 2048; ++t) k<<<1, t>>>(); }", {NOT_CHECKED}),
    "a long loop that sets a member": (
        f"{KEPT} void go(dim3* b) {{ k<<<1, *b>>>(); }} "
        "void f() { dim3 b(1); for (int i = 0; i < 2048; ++i, ++b.x) go(&b); }",
        {NOT_CHECKED},
    ),
    "a long loop with its sizes assumed": (
        "void f() { for (int t = 1; t <= 999; ++t) k<<<1, t>>>(); } // warpgauge: assume(block = 1 | 999)",
        set(),
    ),
    "a long loop with one size": ("void f() { for (int n = 1; n < 99999; ++n) k<<<n, 256>>>(); }", set()),
    "a long loop with a cap": (
        "void f() { for (int n = 1; n < 99999; ++n) k<<<n, std::min(n, 256)>>>(); }",
        set(),
    ),
    "a loop of unknown length": ("void f(int n) { for (int t = 1; t < n; ++t) k<<<1, t>>>(); }", set()),
    "a loop over a long list": (
        f"const int v[] = {{{repeated('64,', 99)} 2048}}; void f() {{ for (int t : v) k<<<1, t>>>(); }}",
        {MAY},
    ),
    "any of a long list": (
        f"const int v[] = {{{repeated('64,', 99)} 2048}}; void f(int i) {{ k<<<1, v[i]>>>(); }}",
        {NOT_CHECKED},
    ),
    "many stores": (
        f"{KEPT} static void fill(int* t) {{ t[300] = 2048; {repeated('t[#] = #;', 250)} }} "
        "void f() { int t[301]; fill(t); k<<<1, t[300]>>>(); }",
        {NOT_CHECKED},
    ),
    "a long switch": (
        "void f(int m) { int t = 2048; "
        f"switch (m) {{ {repeated('case #: work(#); t = # + 1; break;', 120)} }} "
        "k<<<1, t>>>(); }",
        {NOT_CHECKED},
    ),
    "a long helper": (
        f"static int size() {{ {repeated('work(#);', 700)} return 2048; }} "
        "void f() { k<<<1, size()>>>(); }",
        {WILL},
    ),
    "a helper with nested loops": (
        f"{KEPT} static void size(int* t, int n) {{ for (int i = 0; i < n; ++i) for (int j = 0; j < n; ++j) "
        "work(j); *t = 2048; } void f(int n) { int t; size(&t, n); k<<<1, t>>>(); }",
        {WILL},
    ),
    "deep calls": (
        f"template <int N> {KEPT} void deep(int t) {{ deep<N - 1>(t); work(N); }} "
        f"template <> {KEPT} void deep<0>(int t) {{ k<<<1, t>>>(); }} void f() {{ deep<20>(2048); }}",
        {NOT_CHECKED},
    ),
    "a recursion that sets the size": (
        "static void g(int t) { k<<<1, t>>>(); if (t < 2048) g(t * 2); work(t); } void f() { g(256); }",
        {WILL},
    ),
    "a deep recursion": (
        "static void g(int t) { k<<<1, t>>>(); if (t < 2048) g(t + 32); work(t); } void f() { g(32); }",
        {NOT_CHECKED},
    ),
    "a recursion that leaves the size alone": (
        "static void g(int n, int d) { k<<<n, 64>>>(); if (n > 1) g(n / 2, d + 1), g(n / 2, d + 1); "
        "work(d); } void f(int n) { g(n, 0); }",
        set(),
    ),
    "too many steps": (
        f"{KEPT} static void go(int t) {{ k<<<1, t>>>(); }} void f() {{ for (int a = 0; a < 30; ++a) "
        "for (int b = 0; b < 30; ++b) for (int c = 0; c < 30; ++c) go((a + b + c) * 12 + 1); }",
        {NOT_CHECKED},
    ),
    "many combinations": (f"void f(bool* flags) {{ k<<<1, {sum_of_choices(7)}>>>(); }}", {NOT_CHECKED}),
    "many conditions": (
        f"void f(int* v, int n) {{ {repeated('if (v[#] > n) return; work(v[#]);', 45)} "
        "k<<<1, n > 9 ? 2048 : 32>>>(); }",
        {NOT_CHECKED},
    ),
    "a jump into a loop": (
        "void f(int n, bool skip) { int t = 64; if (skip) { t = 2048; goto in; } "
        "while (n--) { work(n); in: k<<<1, t>>>(); } }",
        {NOT_CHECKED},
    ),
}


def findings(tmp_path, text):
    report = warpgauge.analyze(write(tmp_path, {"k.cu": text}), "sm_90")
    return {(each.location.line, each.code) for each in report.diagnostics}


@pytest.mark.parametrize(("code", "expected"), CODE.values(), ids=CODE)
def test_a_limit_on_one_launch(tmp_path, code, expected):
    assert findings(tmp_path, f"{HEAD}{code}\n") == {(4, each) for each in expected}


def test_many_cases_in_a_file_cost_a_plain_launch_nothing(tmp_path):
    harmless = [f"void a{n:02}(bool* flags) {{ k<<<1, {sum_of_choices(5)}>>>(); }}\n" for n in range(40)]
    last = "void z(bool wide) { k<<<1, wide ? 2048 : 256>>>(); }\n"
    assert findings(tmp_path, HEAD + "".join(harmless) + last) == {(37, NOT_CHECKED), (44, MAY)}


CONFLICT = """__global__ void k(float* p) {
    __shared__ float t[8192];
    if (%s) t[threadIdx.x * 32 %% 8192] = p[threadIdx.x];
    __syncthreads();
    p[threadIdx.x] = t[threadIdx.x];  // warpgauge: ignore[uninitialized-shared]
}
void f(float* p) { for (int t : {32, 64, 96, 128, 256, 512}) k<<<8, t>>>(p); }
"""


@pytest.mark.parametrize("condition", ["threadIdx.x >= 256", "blockDim.x == 32", "blockDim.x == 128"])
def test_accesses_are_tried_at_each_block(tmp_path, condition):
    assert findings(tmp_path, CONFLICT % condition) == {(3, "bank-conflict")}


SLOW = """__global__ void k(float* p) {
    extern __shared__ float tile[];
    for (unsigned x = 1; x != 0; x = x * 1664525 + 1013904223) p[x %% 64 * 32 + threadIdx.x] += %s;
    %s;
}
void f(float* p) { for (int t : {%s}) k<<<1, t, %d>>>(p); }
"""


@pytest.mark.parametrize(
    ("parts", "line", "words"),
    [
        (("1", "p[threadIdx.x * 8] = 0", "32", 0), 4, "too long to follow to this line"),
        (("1", "", "32, 64, 96, 128, 160, 192, 224", 0), 1, "of its 7 blocks"),
    ],
    ids=["a line is not reached", "blocks are left"],
)
def test_a_kernel_that_is_too_long_to_simulate(tmp_path, parts, line, words):
    report = warpgauge.analyze(write(tmp_path, {"k.cu": SLOW % parts}), "sm_90")
    (finding,) = report.diagnostics
    assert (finding.code, finding.location.line) == (NOT_CHECKED, line)
    assert words in finding.text


def test_a_kernel_that_is_too_long_to_search_for_a_grid_sync(tmp_path, monkeypatch):
    monkeypatch.setattr(paths, "_MOST_STEPS", 3)
    text = """#include <cooperative_groups.h>
__global__ void too_long() { cooperative_groups::this_grid().sync(); }
void plain() { too_long<<<1, 32>>>(); }
void cooperative() { cudaLaunchCooperativeKernel((void*)too_long, 1, 32, nullptr); }
"""
    assert findings(tmp_path, text) == {(3, NOT_CHECKED)}


def test_a_line_that_only_one_block_is_too_long_to_reach(tmp_path):
    text = SLOW.replace("    for (unsigned", "    if (blockDim.x == 64) for (unsigned")
    assert findings(tmp_path, text % ("1", "p[threadIdx.x * blockDim.x / 32] = 0", "32, 64", 0)) == {
        (4, NOT_CHECKED)
    }


HANDING_OVER = """__global__ void __launch_bounds__(384, 1) k(float* p) {
    if (threadIdx.x < 128) asm volatile("setmaxnreg.dec.sync.aligned.u32 40;");
    else asm volatile("setmaxnreg.inc.sync.aligned.u32 240;");
    p[threadIdx.x] = 1;
}
"""


@pytest.mark.parametrize(("launch", "line"), [("void f(float* p) { k<<<1, 384>>>(p); }", 6), ("", 1)])
def test_a_kernel_that_is_too_long_to_search_for_setmaxnreg(tmp_path, monkeypatch, launch, line):
    monkeypatch.setenv("WARPGAUGE_CACHE_DIR", str(tmp_path / "cache"))
    monkeypatch.setattr(paths, "_MOST_STEPS", 3)
    (finding,) = warpgauge.analyze(write(tmp_path, {"k.cu": HANDING_OVER + launch}), "sm_90a").diagnostics
    assert (finding.code, finding.location.line, "setmaxnreg" in finding.text) == (NOT_CHECKED, line, True)


def test_a_call_of_the_runtime_is_no_limit(tmp_path):
    text = """__global__ void k(float* p, float** q) {
    *q = (float*)malloc(4);
    if (blockIdx.x == 77) p[threadIdx.x] = 1;
}
void f(float* p, float** q) { k<<<1000, 32>>>(p, q); }
"""
    assert findings(tmp_path, text) == set()
