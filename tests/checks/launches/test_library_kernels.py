"""The kernels of a library, their dynamic shared memory, and the user's lines that lead to them."""

import re
from pathlib import Path

import pytest

from programs import write

LIBRARY = (Path(__file__).parents[2] / "cases/libraries/library.cuh").read_text()
TOOLS = Path(__file__).parents[3] / ".tools"
KERNEL = """__global__ void tile(float* p) { extern __shared__ float t[]; t[threadIdx.x] = *p; }
"""
OPT_IN = "cudaFuncSetAttribute(tile, cudaFuncAttributeMaxDynamicSharedMemorySize, {});"


@pytest.fixture
def lines(tmp_path, run):
    """What `check` says of each line of a file that includes the library, without the registers."""

    def of(text, *words, status=0):
        write(tmp_path, {"k.cu": '#include "library.cuh"\n' + text, "library.cuh": LIBRARY})
        printed = run("check", "k.cu", "--arch", "sm_90", *words, status=status).stdout
        return {
            int(n): said for n, said in re.findall(r"  line (\d+): .*?: (?:[\d–]+ regs · )?(.*)", printed)
        }

    return of


# Without a header, host code goes through cudafe++, which names its output after a target such as sm_90a.
@pytest.mark.parametrize("lead", ["", '#include "absent.h"'], ids=["plain", "cudafe"])
def test_each_call_shows_its_own_launch(tmp_path, run, lead):
    text = f"""#include "library.cuh"
void go(float* p) {{
    Gemm<200> gemm;
    gemm.initialize();
    gemm.run(p);
    gemm.run(p, 256, 1024);
    dispatch(p, 3);
}}
DECLARE_CASE(16);
{lead}
"""
    write(tmp_path, {"k.cu": text, "library.cuh": LIBRARY})
    printed = run("check", "k.cu", "--arch", "sm_90a", status=int(bool(lead))).stdout
    assert re.findall(r"  line (\d+): (.*): \d+ regs · (.*?)(?: · approx)?\n", printed) == [
        ("5", "tile<200>", "shared 200 KiB · 6% @128"),
        ("6", "tile<200>", "shared 1 KiB · 100% @256"),
        ("7", "tile<2>", "shared 2 KiB · 100% @128"),
        ("9", "tile<16>", "shared 16 KiB · 81% @128"),
    ]


def test_a_kernel_without_a_launch_shows_where_it_is_instantiated(lines):
    text = """template __global__ void tile<1>(float*);
void (*table[])(float*) = {
    tile<3>,
};
void* address() { return (void*)tile<5>; }
template struct Gemm<7>;
"""
    said = lines(text)
    assert said.pop(7).startswith("shared 7 KiB")
    assert said == dict.fromkeys((2, 4, 6), "shared ? · ≤100% @256")


@pytest.mark.parametrize(("version", "shown"), [("oldest", []), ("newest", [2, 3, 4])])
def test_an_old_gcc_costs_only_the_lines(lines, run_json, version, shown):
    flags = ("--", "-ccbin", TOOLS / f"gcc-{version}/bin/x86_64-conda-linux-gnu-g++")
    text = "void go(float* p) { tile<8><<<1, 32, 8192>>>(p);\n run_case<9>(p); }\nDECLARE_CASE(16);\n"
    assert list(lines(text, *flags)) == shown
    launches = run_json("check", "k.cu", "--arch", "sm_90", *flags)["launches"]
    assert 8192 in [each["dynamic_shared_bytes"] for each in launches]


def test_a_call_that_chooses_among_kernels_shows_ranges(lines):
    assert lines("void go(float* p, int n) { dispatch(p, n); }") == {2: "shared 2–40 KiB · 31–100% @128"}


def test_only_the_innermost_call_of_the_file_shows_the_kernel(lines):
    text = "static void step(float* p) {\n    run_case<8>(p);\n}\nvoid go(float* p) { step(p); }\n"
    assert list(lines(text)) == [3]


def test_a_call_shows_that_its_launch_fails(lines):
    said = lines("void go(float* p) {\n    run_case<240>(p);\n}\n", status=1)
    assert said[3].startswith("✖ 245760 shared bytes; at most")


def test_a_config_that_a_constructor_fills_is_followed(tmp_path, run_json):
    text = """struct Config {
    cudaLaunchAttribute attribute;
    cudaLaunchConfig_t config;
    __attribute__((noinline)) Config(dim3 block, size_t n) { config = {8, block, n, 0, &attribute, 0}; }
};
void go(float* p) { Config made(96, 4096); cudaLaunchKernelEx(&made.config, tile, p); }
"""
    (launch,) = run_json("check", write(tmp_path, {"k.cu": KERNEL + text}), "--arch", "sm_90")["launches"]
    assert (launch["block"], launch["dynamic_shared_bytes"], launch["assumed"]) == (96, 4096, [])


@pytest.mark.parametrize("launch", ["tile<<<1, 128, n>>>(p);", ""], ids=["unknown size", "no launch"])
def test_the_opt_in_stands_for_an_unknown_size(tmp_path, run, launch):
    write(tmp_path, {"k.cu": f"{KERNEL}void go(float* p, int n) {{ {OPT_IN.format(204800)} {launch} }}"})
    assert "200 KiB (opt-in)" in run("check", "k.cu", "--arch", "sm_90").stdout
    printed = run("check", "k.cu", "--arch", "sm_86", status=1 if launch else 0).stdout
    assert "its opt-in for 204800 bytes of dynamic shared memory fails" in printed
    assert "≤100%" not in printed


@pytest.mark.parametrize(
    ("opt_in", "shown"),
    [
        (f"if (prop.major >= 9) {OPT_IN.format(204800)}", "?"),
        (f"if (prop.major >= 9) {OPT_IN.format(204800)} else {OPT_IN.format(65536)}", "64 KiB (opt-in)"),
        (OPT_IN.format("prop.sharedMemPerBlockOptin"), "?"),
        (f"if (n <= 204800) {OPT_IN.format('n')}", "?"),
        ("", "?"),
    ],
)
def test_only_a_constant_that_this_card_is_given_counts(tmp_path, run, opt_in, shown):
    asking = "cudaDeviceProp prop; cudaGetDeviceProperties(&prop, 0);"
    host = f"void go(float* p, int n) {{ {asking} {opt_in} tile<<<1, 128, *(int*)p>>>(p); }}"
    printed = run("check", write(tmp_path, {"k.cu": KERNEL + host}), "--arch", "sm_86").stdout
    assert re.search(rf"0 B +0 B +{re.escape(shown)} +1024", printed)
    assert "0 errors, 0 warnings" in printed


def test_properties_that_another_file_saves_are_assumed(tmp_path, run_json):
    files = {
        "k.cu": f"""#include "info.cuh"
{KERNEL}void go(float* p) {{ tile<<<1, info().lanes * 4, info().cc >= 900 ? 32768 : 8192>>>(p); }}""",
        "info.cuh": "struct Info { int cc; int lanes; };\nconst Info& info();\n",
        "info.cu": """#include "info.cuh"
void fill(Info& info) {
    cudaDeviceProp prop;
    cudaGetDeviceProperties(&prop, 0);
    info.lanes = prop.warpSize;
#if defined(USE_HIP)
    info.cc = parse(prop.gcnArchName);
#else
    info.cc = 100*prop.major + 10*prop.minor;
#endif
}""",
    }
    path = write(tmp_path, files)

    def launches():
        return run_json("check", path, "--arch", "sm_90", "--arch", "sm_86")["launches"]

    assert [(each["block"], each["dynamic_shared_bytes"]) for each in launches()] == [
        (128, 32768),
        (128, 8192),
    ]
    assert "cc = 100*major + 10*minor, as in info.cu" in launches()[0]["assumed"]
    write(tmp_path, {"info.cu": files["info.cu"].replace("#endif", "#endif\n    info.lanes /= 2;")})
    assert {each["block"] for each in launches()} == {None}
