"""From a build script to figures. Each build tool has its own tests, in builds/."""

from dataclasses import replace

import pytest

from programs import figures, plain_nvcc, ring, write
from projects import SIZED, analyze, build_with
from warpgauge.engine.backends.nvcc import file_compiler
from warpgauge.model import Gpu

OPTIONAL = "#ifndef CELLS\n#define CELLS 8\n#endif\n" + SIZED


def makefile(flags, before=""):
    return f"{before}FLAGS = {flags}\nk.o: k.cu\n\tnvcc $(FLAGS) -c $<\n"


def project(folder, flags, before="", **others):
    return write(folder, {"k.cu": OPTIONAL, "Makefile": makefile(flags, before), **others})


def test_a_script_gives_exact_figures_and_the_line_of_each_flag(tmp_path):
    report = analyze(path := project(tmp_path, "-arch=sm_86 -DCELLS=64", "\n\n"))
    assert figures(report) == plain_nvcc(path, "-DCELLS=64", arch="sm_86")
    assert (report.arch, report.kernels[0].accuracy) == ("sm_86", "exact")
    [line] = report.compilations[0].flag_lines
    assert (line.location.line, line.flags) == (3, ("-arch=sm_86", "-DCELLS=64"))


def test_without_an_architecture_a_newer_gpu_gets_the_default_ptx(tmp_path, monkeypatch):
    path = project(tmp_path, "-O3")
    path.write_text("#if __CUDA_ARCH__ >= 800\n#define CELLS 64\n#endif\n" + OPTIONAL)
    assert figures(default := analyze(path)) == plain_nvcc(path, arch="sm_75") and default.arch == "sm_75"
    by_driver = plain_nvcc(path, "-code=sm_90", arch="compute_75")
    assert figures(analyze(path, "sm_90")) == by_driver != plain_nvcc(path)
    monkeypatch.setattr(file_compiler, "local_gpu", lambda _: Gpu("H100", "sm_90", 132))
    local = analyze(path)
    assert [each.arch for each in local.compilations] == ["sm_90", "sm_75"]
    assert figures(replace(local, kernels=local.kernels[:1])) == by_driver


def test_a_refused_architecture_gives_way_to_the_nearest(tmp_path):
    [kernel] = analyze(project(tmp_path, "-arch=sm_35")).kernels
    assert (kernel.arch, kernel.accuracy) == ("sm_75", "approximate") and "sm_35" in kernel.caveat


def test_a_scripts_flags_pass_the_allow_list(tmp_path):
    report = analyze(project(tmp_path, "-Xcompiler -wrapper,./evil"))
    assert report.kernels and report.compilations[0].dropped_flags


def test_listed_flags_add_to_the_builds_unless_it_is_not_asked(tmp_path):
    settings = 'flags = ["-O3"]\nflags_add_to_scripts = false\n'
    added = analyze(path := project(tmp_path, "-DCELLS=64", **{"warpgauge.toml": settings}))
    assert added.compilations[0].flags == ("-DCELLS=64", "-O3")
    assert "bad-setting" not in [each.code for each in added.diagnostics]
    alone = analyze(path, build_scripts=False)
    assert figures(alone) == plain_nvcc(path) and alone.kernels[0].accuracy == "exact"


def test_a_gate_does_not_compare_guesses_with_exact_records(run, tmp_path):
    project(tmp_path, "-arch=sm_90 -DCELLS=64")
    run("baseline", "k.cu", "-o", "b.json")
    write(tmp_path, {"Makefile": "this is no rule for nvcc\n"})
    refused = run("check", "k.cu", "--baseline", "b.json", status=2)
    assert "Makefile failed" in refused.stderr and "renew the baseline" in refused.stderr


def test_separate_compilation_links_what_the_script_builds(tmp_path):
    files = {
        "k.cu": "__device__ void f(float*, int);\n__global__ void k(float* p, int n) { f(p, n); }\n",
        "f_old.cu": ring("f", 8).replace("__global__", "__device__"),
        "lib/f.cu": ring("f", 64).replace("__global__", "__device__"),
        "Makefile": "app: k.cu lib/f.cu\n\tnvcc -arch=sm_90 -rdc=true $^ -o $@\n",
    }
    [kernel] = analyze(write(tmp_path, files)).kernels
    assert kernel.registers > 64 and kernel.accuracy == "exact"


@pytest.mark.parametrize("build", ["database", "script", "none"])
def test_an_included_source_is_compiled_through_its_includer(run_json, tmp_path, build):
    path = write(tmp_path, {"k.cu": SIZED, "main.cu": '#define CELLS 64\n#include "k.cu"\n'})
    if build == "database":
        build_with(tmp_path, "", "main.cu")
    elif build == "script":
        write(tmp_path, {"Makefile": "app: main.cu k.cu\n\tnvcc -arch=sm_90 $< -o $@\n"})
    report = analyze(path)
    assert figures(report) == plain_nvcc(tmp_path / "main.cu") and not report.diagnostics
    assert report.kernels[0].accuracy == "exact"
    assert [each["path"] for each in run_json("check", ".")["compilations"]] == [str(tmp_path / "main.cu")]


def test_an_empty_submodule_is_named(tmp_path):
    modules = '[submodule "glm"]\n\tpath = third_party/glm\n[submodule "x"]\n\tpath = third_party/other\n'
    path = project(tmp_path, "-Ithird_party/glm", **{".gitmodules": modules})
    (tmp_path / "third_party/glm").mkdir(parents=True)
    [finding] = analyze(path, text="#include <glm/glm.hpp>\n" + OPTIONAL).diagnostics
    assert "the submodule third_party/glm is empty" in finding.text


@pytest.mark.parametrize(
    ("opening", "expected"),
    [
        ("#include <cudnn.h>\n", ["Install NVIDIA's cuDNN."]),
        ("#include <nccl.h>\n#define CELLS UNROLL\n", ["Install NVIDIA's NCCL.", '"UNROLL" is undefined']),
        ("#include <c10/cuda/impl/cuda_cmake_macros.h>\n", ["this one is only for the CPU."]),
    ],
)
def test_a_missing_header_gets_its_own_cause_once(tmp_path, opening, expected):
    path = project(tmp_path, "-Ilib/include", **{".gitmodules": '[submodule "lib"]\n\tpath = lib\n'})
    (tmp_path / "lib").mkdir()
    found = analyze(path, ["sm_80", "sm_90"], text=opening + OPTIONAL).diagnostics
    assert [words for words in expected if not any(each.message.endswith(words) for each in found)] == []
    assert sum("not found" in each.message for each in found) == 1


def test_the_header_that_a_pytorch_for_the_cpu_lacks_leaves_no_mark(tmp_path):
    text = "#include <c10/cuda/impl/cuda_cmake_macros.h>\n" + OPTIONAL
    assert analyze(project(tmp_path, "-O3"), text=text).kernels[0].accuracy == "exact"


async def test_the_hover_links_to_the_script_and_an_edit_of_it_shows(start, tmp_path):
    editor = await start(options={"verify": False, "trusted": True}, experimental={"images": True})
    await editor.idle(uri := editor.open(project(tmp_path, "-arch=sm_90")))
    assert f"({(tmp_path / 'Makefile').as_uri()}#L1)" in await editor.hover(uri, 4)
    write(tmp_path, {"Makefile": makefile("-arch=sm_90 -DCELLS=64")})

    async def has_changed():
        return (await editor.settled_hints(uri))[4].startswith("72 regs")

    await editor.until(has_changed)


@pytest.mark.parametrize(
    ("flags", "opening", "said"),
    [
        ("-gencode arch=compute_$(SM),code=sm_$(SM)", "", "names no architecture"),
        ("-arch=sm_90 -std=c++98", "", "nvcc refuses"),
        ("-arch=sm_90 -std=c++14", "#include <cuda/std/cstdint>\n", "-std=c++17 was added"),
        ("", "__device__ int f(int x) { return __reduce_add_sync(~0u, x); }\n", "-arch=sm_90 was added"),
        ("-arch=sm_90 -I/opt/elsewhere", '#include "lib.h"\n', "include was added"),
    ],
)
def test_a_script_that_this_nvcc_cannot_follow_costs_a_mark_and_not_the_figures(
    tmp_path, flags, opening, said
):
    [kernel] = analyze(
        project(tmp_path, f"{flags} -DCELLS=64", **{"include/lib.h": ""}), text=opening + OPTIONAL
    ).kernels
    assert (kernel.registers, kernel.accuracy) == (72, "approximate") and said in kernel.caveat


def test_of_the_default_builds_variants_the_optimised_one_counts(tmp_path):
    recipes = "".join(
        f"\tnvcc -arch=sm_90 {flags} k.cu -o k{flags}\n" for flags in ("-G", "-DCELLS=64", "-ptx")
    )
    path = write(tmp_path, {"k.cu": OPTIONAL, "Makefile": f"all:\n{recipes}"})
    assert analyze(path).compilations[0].flags == ("-DCELLS=64",)


def test_a_folder_keeps_a_file_that_is_included_only_under_a_condition(run_json, tmp_path):
    write(tmp_path, {"k.cu": OPTIONAL, "main.cu": '#ifdef UNITY\n#include "k.cu"\n#endif\n'})
    assert [kernel["name"] for kernel in run_json("check", ".")["kernels"]] == ["ring"]
