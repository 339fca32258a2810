import pytest

import warpgauge
from markers import CASES
from programs import write
from warpgauge.views.editor.hint import kernel_hint

RECURSIVE = """__device__ int f(int* p) { return *p ? f(p + *p) / p[1] : 1; }
__global__ void k(int* p) { *p = f(p); }
"""
RAISES = "cudaDeviceSetLimit(cudaLimitStackSize, 8192);"


def warned(report):
    names = {each.mangled_name: each.name for each in report.kernels}
    return {names[each.kernel] for each in report.diagnostics if each.code == "unbounded-stack"}


@pytest.mark.parametrize(("flag", "more"), [("-rdc=true", set()), ("-G", {"tail"})])
def test_it_is_found_however_the_file_is_compiled(flag, more):
    report = warpgauge.analyze(CASES / "findings" / "stacks.cu", "sm_90", flags=[flag])
    assert warned(report) == {"by_input", "deep", "mutual", "apply"} | more


@pytest.mark.parametrize(
    ("own", "other", "is_warned"),
    [
        (f"void set_up() {{ {RAISES} }}", "", False),
        ("", f"int main() {{ {RAISES} }}", False),
        ("", "void set_up(size_t n) { cuCtxSetLimit(CU_LIMIT_STACK_SIZE, n); }", False),
        ("int main() {}", f"int main() {{ {RAISES} }}", True),
        (f"// {RAISES}", "void set_up() { cudaDeviceSetLimit(cudaLimitMallocHeapSize, 8192); }", True),
        ("", "void set_up() { cudaDeviceSetLimit(cudaLimitStackSize, 512); }", True),
    ],
)
def test_a_program_that_raises_the_limit_is_not_warned(tmp_path, own, other, is_warned):
    path = write(tmp_path, {"k.cu": RECURSIVE + own, "other.cpp": other, "warpgauge.toml": ""})
    report = warpgauge.analyze(path, "sm_90")
    assert bool(warned(report)) == is_warned
    assert "stack unbounded, " in kernel_hint(report.kernels, ()).label


def test_the_table_and_json_show_each_level(tmp_path, run, run_json):
    write(tmp_path, {"k.cu": RECURSIVE})
    (kernel,) = run_json("check", "k.cu", "--arch", "sm_90")["kernels"]
    (level,) = kernel["stack_levels"]
    assert (kernel["stack_bytes"], kernel["stack_unbounded"], kernel["max_stack_bytes"]) == (0, True, None)
    assert (level["name"], level["is_recursive"], level["frame_bytes"] > 0) == ("f", True, True)
    table = run("check", "k.cu", "--arch", "sm_90").stdout
    assert f"stack of k: f {level['frame_bytes']} B for each level" in table


@pytest.mark.parametrize(
    ("size", "names"),
    [("2 * 1024", {"deep", "wide"}), ("1 << 16", set()), ("2048 + more", set())],
)
def test_a_constant_limit_is_compared_with_the_need(tmp_path, size, names):
    code = f"""{RECURSIVE}
__device__ float walk(float* t, int n) {{ return n ? walk(t + 1, n - 1) / *t + walk(t + 9, n - 1) : *t; }}
__global__ void deep(float* t) {{ *t = walk(t, 120); }}
__device__ int look(int* t) {{
    int seen[600];
    for (int i = 0; i < 600; ++i) seen[i] = t[i];
    return *t ? seen[look(t + 1) & 511] : 0;
}}
__global__ void wide(int* t) {{ *t = look(t); }}
void set_up(int more) {{ cudaDeviceSetLimit(cudaLimitStackSize, {size}); }}
"""
    report = warpgauge.analyze(write(tmp_path, {"k.cu": code}), "sm_90")
    assert warned(report) == names
    assert all("only 2,048 bytes" in f.text for f in report.diagnostics if f.code == "unbounded-stack")
