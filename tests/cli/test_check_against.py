import os
import subprocess

import pytest

from markers import CASES
from programs import SCALE, TOO_WIDE, ring, write
from projects import commit, database, git
from warpgauge.toolchain.discovery import find_nvcc

GATE = (CASES / "gate" / "slowdowns.cu").read_text()
CHECK = ("check", ".", "--arch", "sm_90", "--against", "HEAD")
CAP = "__maxnreg__(24)"
COPY = """__global__ void copy(float* out, const float* in) {
    out[threadIdx.x * STRIDE] = in[threadIdx.x];
}
"""
LAUNCH = "void run(float* p) { copy<<<1, 256>>>(p, p); }\n"


def differences(result):
    found = result["baseline"]["differences"]
    return [(each["change"], [slower["kind"] for slower in each["slowdowns"]]) for each in found]


@pytest.mark.parametrize(("broken", "kind"), [(2, "double-arithmetic"), (3, "lost-vector-loads")])
def test_both_gates_report_a_slowdown_and_fail_only_when_told_to(run, run_json, tmp_path, broken, kind):
    commit(tmp_path, {"k.cu": '#include "break.h"\n' + GATE, "break.h": "#define BREAK 0\n"})
    run("baseline", ".", "--arch", "sm_90", "-o", "old.json")
    assert differences(run_json(*CHECK)) == []
    write(tmp_path, {"break.h": f"#define BREAK {broken}\n"})
    for gate in (CHECK, (*CHECK[:-2], "--baseline", "old.json")):
        [(change, kinds)] = differences(run_json(*gate, "--set", "fail_on_slowdown=true", status=1))
        assert (change, kinds[0]) == ("regressed", kind)


@pytest.mark.parametrize(("launch", "status"), [(LAUNCH, 1), ("", 0)])
def test_a_worse_access_never_fails_on_a_guessed_block(run, tmp_path, launch, status):
    commit(tmp_path, {"k.cu": COPY.replace("STRIDE", "1") + launch})
    write(tmp_path, {"k.cu": "\n" + COPY.replace("STRIDE", "8") + launch})
    assert "a global store went from 1× to 8×" in run(*CHECK).stdout
    run(*CHECK, "--set", "fail_on_slowdown=true", status=status)


def test_a_renamed_file_is_not_new_and_the_commits_flags_count(run, run_json, tmp_path):
    commit(tmp_path, {"old/a.cu": ring(attribute="__maxnreg__(24)"), "b.cu": ring("other", cells=72)})
    (tmp_path / "old/a.cu").rename(tmp_path / "moved.cu")
    (tmp_path / "old").rmdir()
    assert differences(run_json(*CHECK)) == []
    write(tmp_path, {"warpgauge.toml": 'flags = ["-maxrregcount=32"]', "new.cu": SCALE})
    assert "`other` regressed on sm_90" in run(*CHECK, status=1).stdout


def test_what_cannot_be_compared_is_refused(run, tmp_path):
    write(tmp_path, {"k.cu": SCALE})
    assert "needs a git repository" in run(*CHECK, status=2).stderr
    commit(tmp_path, {"k.cu": SCALE})
    assert "knows no commit" in run(*CHECK[:-2], "--against=--help", status=2).stderr


def test_a_fixed_access_is_an_improvement(run, tmp_path):
    commit(tmp_path, {"k.cu": COPY.replace("STRIDE", "8") + LAUNCH})
    write(tmp_path, {"k.cu": COPY.replace("STRIDE", "1") + LAUNCH})
    assert "improved   k.cu: copy(float*, float const*) on sm_90: a global store went from 8× to 1×" in (
        run(*CHECK).stdout
    )


def test_machine_code_against_a_commit(run, run_json, tmp_path):
    commit(tmp_path, {"k.cu": GATE})
    sass = ("sass", "k.cu", "--kernel", "k", "--arch", "sm_90", "--against", "HEAD")
    write(tmp_path, {"k.cu": "// moved\n" + GATE})
    assert "The code is the same" in run(*sass).stdout
    write(tmp_path, {"k.cu": "#define BREAK 3\n" + GATE})
    result = run_json(*sass)
    assert "global_load_128" not in result["mix"]["counts"]
    assert result["against"]["mix"]["counts"]["global_load_128"] >= 16
    removed = [line["text"] for hunk in result["against"]["hunks"] for line in hunk if line["change"] == "-"]
    assert any("LDG.E.128" in each for each in removed)


def test_a_kernel_that_moved_into_a_new_header_is_not_new(run, run_json, tmp_path):
    spilling = ring(attribute="__maxnreg__(24)")
    commit(tmp_path, {"k.cu": spilling})
    run("baseline", ".", "--arch", "sm_90", "-o", "old.json")
    write(tmp_path, {"k.cu": '#include "ring.cuh"\n', "ring.cuh": spilling})
    for gate in (CHECK[-2:], ("--baseline", "old.json")):
        for files in (["ring.cuh"], ["k.cu", "ring.cuh"]):
            assert differences(run_json("check", *files, "--arch", "sm_90", *gate)) == []


@pytest.mark.parametrize(
    "broken",
    [
        {"k.cu": "__global__ void ring() { oops }"},
        {"k.cu": ring(attribute=CAP), "warpgauge.toml": "flags = ["},
    ],
    ids=["source", "settings"],
)
def test_the_kernels_of_a_file_without_figures_in_the_commit_count_as_new(run, tmp_path, broken):
    commit(tmp_path, broken)
    write(tmp_path, {"k.cu": ring(attribute=CAP), "warpgauge.toml": ""})
    printed = run(*CHECK, status=1).stdout
    assert "1 regressed, 0 unchanged" in printed and "The kernels of k.cu count as new" in printed
    write(tmp_path, {"k.cu": SCALE})
    assert "1 added" in run(*CHECK).stdout


def test_a_new_file_beside_a_deleted_one_needs_no_note(run, tmp_path):
    commit(tmp_path, {"gone.cu": COPY.replace("STRIDE", "1")})
    (tmp_path / "gone.cu").unlink()
    write(tmp_path, {"k.cu": SCALE})
    assert "baseline" not in run(*CHECK).stdout


def test_a_later_path_outside_git_is_refused(run, tmp_path):
    commit(tmp_path / "project", {"k.cu": SCALE})
    write(tmp_path, {"stray.cu": SCALE})
    assert "stray.cu is not in" in run("check", "project", "stray.cu", *CHECK[2:], status=2).stderr


# It spills with 96 cells, and not with 8.
SIZED = (
    '#if __has_include("size.h")\n#include "size.h"\n#endif\n#ifndef CELLS\n#define CELLS 8\n#endif\n'
    + ring(cells="CELLS", attribute="__maxnreg__(64)")
)
SMALL, LARGE = "#define CELLS 8\n", "#define CELLS 96\n"
MAKEFILE = "k.o: k.cu\n\tnvcc -arch=sm_90 {} -c k.cu\n"
GENERATING = "k.o: k.cu out/size.h\n\tnvcc -Iout -c k.cu\nout/size.h: size.txt\n\tmkdir -p out; cp $< $@\n"
CHANGES = {
    "a new header": ({}, {"size.h": LARGE}),
    "a header that hides another": (
        {"b/size.h": SMALL, "warpgauge.toml": 'flags = ["-Ia", "-Ib"]'},
        {"a/size.h": LARGE},
    ),
    "the Makefile": ({"Makefile": MAKEFILE.format("")}, {"Makefile": MAKEFILE.format("-DCELLS=96")}),
    "a file that the Makefile reads": (
        {"Makefile": MAKEFILE.format("-DCELLS=$(shell cat size.md)"), "size.md": "8"},
        {"size.md": "96"},
    ),
    "the source of a generated header": (
        {"Makefile": GENERATING, "size.txt": SMALL, ".gitignore": "out"},
        {"size.txt": LARGE, "out/size.h": LARGE},
    ),
    "the source of a header in a hidden folder": (
        {"Makefile": GENERATING.replace("out", ".out"), "size.txt": SMALL, ".gitignore": ".out"},
        {"size.txt": LARGE, ".out/size.h": LARGE},
    ),
    "the source of a header beside the machine's database": (
        {"Makefile": GENERATING, "size.txt": SMALL, ".gitignore": "out"},
        {"size.txt": LARGE, "out/size.h": LARGE}
        | {"out/compile_commands.json": database("ROOT", "nvcc -Iout -c k.cu")},
    ),
    "an options file": ({"warpgauge.toml": 'flags = ["@more"]', "more": ""}, {"more": "-DCELLS=96"}),
    "compile_flags.txt": ({"compile_flags.txt": ""}, {"compile_flags.txt": "-DCELLS=96"}),
    "a header on an absolute path": (
        {"warpgauge.toml": 'flags = ["-IROOT/a"]', "a/size.h": SMALL},
        {"a/size.h": LARGE},
    ),
    "a header on the path of the machine's database": (
        {".gitignore": "build", "build/compile_commands.json": database("ROOT", "nvcc -IROOT/a -c k.cu")}
        | {"a/size.h": SMALL},
        {"a/size.h": LARGE},
    ),
    "a Makefile behind the machine's database": (
        {"Makefile": MAKEFILE.format(""), ".gitignore": "*.json"},
        {"Makefile": MAKEFILE.format("-DCELLS=96")}
        | {"compile_commands.json": database("ROOT", "nvcc -arch=sm_90 -DCELLS=96 -c k.cu")},
    ),
}


def assert_spills_are_new(result):
    [difference] = result["baseline"]["differences"]
    assert difference["before"]["spill_store_bytes"] == 0 < difference["now"]["spill_store_bytes"]


@pytest.mark.parametrize(("before", "after"), CHANGES.values(), ids=CHANGES)
def test_the_commit_has_its_own_tree_and_build(run_json, tmp_path, before, after):
    def placed(files):
        return {name: text.replace("ROOT", str(tmp_path)) for name, text in files.items()}

    commit(tmp_path, {"k.cu": SIZED, **placed(before)})
    assert differences(run_json(*CHECK)) == []
    write(tmp_path, placed(after))
    assert_spills_are_new(run_json(*CHECK, status=1))


def test_a_link_leads_where_it_did_in_the_commit(run_json, tmp_path):
    (tmp_path / "include").symlink_to(tmp_path / "small")
    commit(tmp_path, {"k.cu": SIZED, "small/size.h": SMALL, "large/size.h": LARGE})
    (tmp_path / "include").unlink()
    (tmp_path / "include").symlink_to("large")
    assert_spills_are_new(run_json(*CHECK, "--", "-Iinclude", status=1))


def test_the_environment_leads_to_the_commits_headers(run_json, tmp_path):
    commit(tmp_path, {"k.cu": SIZED, "a/size.h": SMALL})
    write(tmp_path, {"a/size.h": LARGE})
    assert_spills_are_new(run_json(*CHECK, status=1, env=os.environ | {"CPATH": str(tmp_path / "a")}))


def test_a_submodule_is_at_the_commit_that_was_pinned(run, run_json, tmp_path):
    commit(library := tmp_path / "library", {"size.h": SMALL})
    commit(project := tmp_path / "a projéct", {"k.cu": SIZED, "warpgauge.toml": 'flags = ["-Ilib"]'})
    git(project, "-c", "protocol.file.allow=always", "submodule", "add", "-q", library, "lib")
    commit(project, {"README.md": ""})
    commit(project / "lib", {"size.h": LARGE})
    assert_spills_are_new(run_json(*CHECK, cwd=project, status=1))
    git(project, "update-index", "--cacheinfo", f"160000,{'1' * 40},lib")
    git(project, "commit", "-qm", "pins what the clone lacks")
    assert "the submodule lib lacks" in run(*CHECK, cwd=project, status=2).stderr


def test_what_belongs_to_the_machine_serves_both_versions(run_json, tmp_path):
    includes = '#include "fetched/a.h"\n#include "../beside/b.h"\n#include "cloned/c.h"\n'
    commit(project := tmp_path / "project", {"k.cu": includes + ring(attribute=CAP), ".gitignore": "fetched"})
    commit(project / "cloned", {"c.h": ""})
    write(project, {"fetched/a.h": "", "../beside/b.h": "", "k.cu": f"{includes}\n{ring(attribute=CAP)}"})
    cache = tmp_path / "cache"
    result = run_json(*CHECK, cwd=project, env=os.environ | {"WARPGAUGE_CACHE_DIR": str(cache)})
    assert result["baseline"]["unchanged"] == 1
    kept = {name for _, folders, files in os.walk(cache / "commits") for name in (*folders, *files)}
    assert "k.cu" in kept and kept.isdisjoint(["fetched", "beside", "cloned"])


def test_the_options_of_configure_serve_both_versions(run, run_json, tmp_path):
    commit(tmp_path, {"k.cu": SIZED, "Makefile": "N = 8\n" + MAKEFILE.format("-DCELLS=$(N)")})
    run("configure", "--", "N=96")
    write(tmp_path, {"k.cu": "\n" + SIZED})
    assert run_json(*CHECK)["baseline"]["unchanged"] == 1


def test_a_change_of_a_build_that_is_not_asked_is_not_green(run, tmp_path):
    commit(tmp_path, {"k.cu": SIZED, "build.sh": "nvcc k.cu\n", "README.md": ""})
    write(tmp_path, {"k.cu": "\n" + SIZED, "README.md": "new", "build.sh": "nvcc k.cu\r\n"})
    assert "1 unchanged" in run(*CHECK).stdout
    write(tmp_path, {"build.sh": "nvcc -DCELLS=96 k.cu\n"})
    assert "build.sh has changed since HEAD" in run(*CHECK, status=2).stderr


@pytest.mark.parametrize(("cells", "status"), [("96", 0), ("(__CUDA_ARCH__ == 800 ? 96 : 8)", 1)])
def test_a_new_architecture_fails_only_for_what_is_new_on_it(run, tmp_path, cells, status):
    text = f"#ifdef __CUDA_ARCH__\n#define CELLS {cells}\n#endif\n{SIZED}"
    commit(tmp_path, {"k.cu": text, "warpgauge.toml": 'arch = "sm_90"'})
    write(tmp_path, {"warpgauge.toml": 'arch = ["sm_90", "sm_80"]'})
    run("check", ".", "--against", "HEAD", status=status)


COLUMNS = """__global__ void first(float* p) {
    __shared__ float t[32][32];
    t[threadIdx.x][0] = p[threadIdx.x];
    __syncthreads();
    p[threadIdx.x] = t[0][threadIdx.x];
}
void run(float* p) { first<<<1, 32>>>(p); }
"""
LACKING = "#include <one.h>\n#include <two.h>\n" + SCALE


@pytest.mark.parametrize(("text", "old", "new"), [(COLUMNS, "first", "second"), (LACKING, "two.h", "typo.h")])
def test_errors_that_differ_only_in_their_details_are_different(run, tmp_path, text, old, new):
    commit(tmp_path, {"k.cu": text, "warpgauge.toml": 'severity = { bank-conflict = "error" }'})
    assert "warning: (old) " in run(*CHECK, "--format=concise").stdout
    write(tmp_path, {"k.cu": text.replace(old, new)})
    run(*CHECK, status=1)


def test_an_error_of_the_commit_is_listed_and_only_a_new_one_fails(run, run_json, tmp_path):
    commit(tmp_path, {"k.cu": TOO_WIDE, "broken.cu": SCALE.replace("factor;", "unknown;")})
    check = ("check", "k.cu", *CHECK[2:])
    write(tmp_path, {"k.cu": "\n\n" + TOO_WIDE})
    [listed] = run_json(*check)["diagnostics"]
    assert (listed["code"], listed["severity"]) == ("launch-will-fail", "warning")
    assert "HEAD has this error too" in listed["details"][0]
    run("check", "broken.cu", *CHECK[2:], status=1)
    write(tmp_path, {"k.cu": TOO_WIDE + "void again(float* p) { ring<<<1, 1024>>>(p, 2); }\n"})
    assert "cannot launch" in run(*check, status=1).stdout


def test_a_hook_keeps_its_index_and_no_filter_runs(run, tmp_path):
    commit(tmp_path, {"k.cu": SCALE, ".gitattributes": "* filter=own\n"})
    commit(tmp_path, {"k.cu": "\n" + SCALE, "staged.md": ""})
    git(tmp_path, "config", "filter.own.smudge", f"touch {tmp_path}/ran")
    index = (tmp_path / ".git/index").read_bytes()
    hook = {"GIT_INDEX_FILE": str(tmp_path / ".git/index"), "GIT_DIR": str(tmp_path / ".git")}
    assert "1 unchanged" in run(*CHECK[:-1], "HEAD~1", env=os.environ | hook).stdout
    assert (tmp_path / ".git/index").read_bytes() == index and not (tmp_path / "ran").exists()


def test_a_partial_clone_needs_only_the_files_that_are_checked_out(run, tmp_path):
    commit(origin := tmp_path / "origin", {"k.cu": SCALE, "data/large.bin": "unused"})
    commit(origin, {"k.cu": "\n" + SCALE})
    git(origin, "config", "uploadpack.allowFilter", "true")
    git(
        tmp_path,
        "clone",
        "-q",
        "--filter=blob:none",
        "--sparse",
        origin.as_uri(),
        clone := tmp_path / "clone",
    )
    assert "git diff --stat" in run(*CHECK[:-1], "HEAD~1", cwd=clone, status=2).stderr
    git(clone, "diff", "--stat", "HEAD~1")
    assert "1 unchanged" in run(*CHECK[:-1], "HEAD~1", cwd=clone).stdout


def test_a_default_in_cmakes_cache_is_the_commits_and_a_choice_is_the_users(run_json, tmp_path):
    script = """cmake_minimum_required(VERSION 3.24)
project(p CUDA)
set(SIZE 4 CACHE STRING "")
set(TIMES 1 CACHE STRING "")
add_library(k k.cu)
target_compile_definitions(k PRIVATE "CELLS=(${SIZE}*${TIMES})")
"""
    commit(tmp_path, {"k.cu": SIZED, "CMakeLists.txt": script, ".gitignore": "build"})
    write(tmp_path, {"CMakeLists.txt": script.replace("SIZE 4", "SIZE 48")})
    options = ["-DTIMES=2", "-DCMAKE_CUDA_ARCHITECTURES=90", f"-DCMAKE_CUDA_COMPILER={find_nvcc()}"]
    subprocess.run(["cmake", "-B", "build", *options], cwd=tmp_path, check=True, capture_output=True)
    result = run_json(*CHECK, status=1)
    assert_spills_are_new(result)
    assert "-DCELLS=(4*2)" in result["notes"][0]


def test_kernels_in_the_machines_files_are_not_new(run_json, tmp_path):
    commit(tmp_path, {"k.cu": SCALE, ".gitignore": "fetched"})
    commit(tmp_path / "cloned", {"a.cu": ring("a", attribute=CAP)})
    write(tmp_path, {"fetched/b.cu": ring("b", attribute=CAP)})
    assert run_json(*CHECK)["baseline"]["unchanged"] == 3


@pytest.mark.parametrize(("cells", "status"), [(48, 0), (96, 1)])
def test_a_kernel_that_was_over_its_budget_fails_only_if_it_grows(run, tmp_path, cells, status):
    budget = '[severity]\nregression = "off"\n[[budgets]]\nkernel = "*"\nmax_registers = 32\n'
    commit(tmp_path, {"k.cu": ring(cells=72), "warpgauge.toml": budget})
    write(tmp_path, {"k.cu": ring(cells=cells)})
    assert "over its budget" in run(*CHECK, status=status).stdout
