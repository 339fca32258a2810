import json
import os
import shlex
import subprocess

import pytest

from builds_asked import CMAKE, KERNEL, contents, macros, marks
from programs import write
from projects import analyze
from warpgauge.builds import search
from warpgauge.toolchain.options import parse

LIBRARY = f"{CMAKE}add_library(k k.cu)\n"
SIZED = "__global__ void k(int* p) { __shared__ int s[N * M * L]; s[*p] = 1; *p = s[p[1]]; }"


def presets(*names):
    listed = [{"name": name, "cacheVariables": {"CMAKE_CUDA_FLAGS": f"-DP_{name}"}} for name in names]
    return json.dumps({"version": 3, "configurePresets": listed})


def test_the_flags_are_those_of_cmake_outside_the_sandbox(ask, project, tmp_path):
    script = f"""\ufeff{LIBRARY}set(CMAKE_CUDA_COMPILE_OBJECT "${{CMAKE_CUDA_COMPILE_OBJECT}} -DRULE")
find_package(Foo REQUIRED PATHS ${{CMAKE_SOURCE_DIR}}/foo)
find_package(NotInstalled QUIET)
target_link_libraries(k Foo::foo $<$<BOOL:${{NotInstalled_FOUND}}>:nothing>)
target_include_directories(k PRIVATE "a b")
set_target_properties(k PROPERTIES CUDA_ARCHITECTURES "80-real;90" CUDA_SEPARABLE_COMPILATION ON)
""".replace("\n", "\r\n")
    package = (
        "add_library(Foo::foo INTERFACE IMPORTED)\ntarget_compile_definitions(Foo::foo INTERFACE FOO=1)\n"
    )
    preload = 'set(CMAKE_CUDA_FLAGS --use_fast_math CACHE STRING "")'
    flags = ask({"CMakeLists.txt": script, "foo/FooConfig.cmake": package, "PreLoad.cmake": preload})
    words = ["cmake", "-GNinja", "-S", project, "-B", tmp_path / "b", "-DCMAKE_EXPORT_COMPILE_COMMANDS=ON"]
    subprocess.run(words, check=True, capture_output=True)
    [entry] = json.loads((tmp_path / "b/compile_commands.json").read_text())
    assert (flags.options, marks(flags)) == (parse(shlex.split(entry["command"])[1:], entry["directory"]), "")
    assert set(macros(flags)) == {"FOO=1", "RULE"}


@pytest.mark.parametrize(
    ("names", "expected"), [(["only"], ["P_only"]), (["other", "default"], ["P_default"]), (["a", "b"], [])]
)
def test_the_default_or_only_preset_is_taken(ask, names, expected):
    flags = ask({"CMakeLists.txt": LIBRARY, "CMakePresets.json": presets(*names)})
    assert (macros(flags), "--preset" in marks(flags)) == (expected, not expected)


def test_generated_headers_serve_and_stay_out_of_the_tree(project):
    script = f"""{CMAKE}
configure_file(size.in ${{CMAKE_SOURCE_DIR}}/size.h)
file(WRITE ${{CMAKE_BINARY_DIR}}/all.h "#include \\"${{CMAKE_SOURCE_DIR}}/own.h\\"")
add_custom_command(OUTPUT late.h COMMAND ${{CMAKE_COMMAND}} -E copy ${{CMAKE_SOURCE_DIR}}/late.in late.h)
add_library(a k.cu late.h)
set_target_properties(a PROPERTIES CUDA_ARCHITECTURES native)
target_include_directories(a PRIVATE ${{CMAKE_BINARY_DIR}})
"""
    source = '#include "size.h"\n#include "all.h"\n#include "late.h"\n' + SIZED
    headers = {"size.in": "#define N 10", "own.h": "#define M 2", "late.in": "#define L 3"}
    write(project, {"CMakeLists.txt": script, "k.cu": source, **headers})
    before, [kernel] = contents(project), analyze(project / "k.cu").kernels
    assert (kernel.static_shared_bytes, kernel.arch, kernel.caveats) == (240, "sm_90", ())
    assert contents(project) == before
    write(project, {"late.in": "#define L 4"})
    assert analyze(project / "k.cu").kernels[0].static_shared_bytes == 320


def test_stand_ins_mark_only_the_files_that_they_reach(ask, project):
    script = f"""{CMAKE}find_package(CUDAToolkit REQUIRED)
find_package(Absent REQUIRED)
find_package(Headers 2.0 REQUIRED COMPONENTS some)
include(FetchContent)
FetchContent_Declare(remote GIT_REPOSITORY file:///nowhere/remote.git)
FetchContent_MakeAvailable(remote)
add_subdirectory(third_party/module)
add_subdirectory(broken)
add_library(between INTERFACE)
target_link_libraries(between INTERFACE Absent::absent)
foreach(name k package fetched submodule folder)
  add_library(${{name}} ${{name}}.cu)
  target_compile_definitions(${{name}} PRIVATE OWN)
endforeach()
target_link_libraries(k CUDA::cudart CUDA::cufile_rdma_not_here m)
target_link_libraries(package between)
target_link_libraries(fetched remote::remote)
target_link_libraries(submodule module)
target_include_directories(folder PRIVATE ${{Headers_INCLUDE_DIRS}})
"""
    (project / "third_party/module").mkdir(parents=True)
    broken = 'message(FATAL_ERROR "no tests here")\nhelper_of_a_package(inner inner.cu)\n'
    reached = {
        "package": "Absent",
        "fetched": "remote",
        "submodule": "module",
        "broken/inner": "no tests here",
    }
    sources = {f"{name}.cu": KERNEL for name in (*reached, "folder")}
    own = ask({"CMakeLists.txt": script, "broken/CMakeLists.txt": broken, **sources})
    assert (macros(own), marks(own)) == (["OWN"], "")
    assert [name for name, cause in reached.items() if cause not in marks(ask({}, f"{name}.cu"))] == []
    assert macros(ask({}, "package.cu")) == ["OWN"]
    assert analyze(project / "folder.cu").kernels[0].caveat is None
    lacking = analyze(project / "folder.cu", text="#include <headers/api.h>\n" + KERNEL)
    assert "the package Headers is missing" in lacking.kernels[0].caveat


@pytest.mark.parametrize(
    ("missing", "condition", "then", "named"),
    [
        ("find_package(Absent REQUIRED)", "Absent_IS_FAST", "add_definitions(-DFAST)", "Absent_IS_FAST"),
        ("find_package(Absent REQUIRED)", "TARGET Absent::a", "target_link_libraries(k Absent::a)", "Absent"),
        ("add_subdirectory(module)", "SIZES_ARE_BIG", "add_definitions(-DBIG)", "SIZES_ARE_BIG"),
    ],
)
def test_a_decision_on_something_missing_is_marked(ask, missing, condition, then, named):
    assert named in marks(ask({"CMakeLists.txt": f"{LIBRARY}{missing}\nif({condition})\n{then}\nendif()\n"}))


def test_a_preset_with_several_configurations_gives_the_most_optimised(ask):
    preset = {"version": 3, "configurePresets": [{"name": "default", "generator": "Ninja Multi-Config"}]}
    flags = ask({"CMakeLists.txt": LIBRARY, "CMakePresets.json": json.dumps(preset)})
    assert "NDEBUG" in macros(flags) and not marks(flags)


def test_an_external_project_is_marked(ask):
    root = """cmake_minimum_required(VERSION 3.24)
project(p NONE)
include(ExternalProject)
ExternalProject_Add(gpu SOURCE_DIR ${CMAKE_SOURCE_DIR}/gpu CMAKE_ARGS -DTILE=16)
"""
    files = {"CMakeLists.txt": root, "gpu/CMakeLists.txt": LIBRARY, "gpu/k.cu": KERNEL}
    assert "external projects" in marks(ask(files, "gpu/k.cu"))


def test_the_options_that_bring_a_file_in_are_found(ask, runs):
    script = """cmake_minimum_required(VERSION 3.24)
project(p NONE)
set(BACKEND cpu CACHE STRING "")
option(P_CUDA_DEBUG "" OFF)
option(P_DEMOS "" OFF)
if(BACKEND STREQUAL "cuda")
  enable_language(CUDA)
  add_library(k k.cu)
  if(P_DEMOS)
    add_subdirectory(demos)
  endif()
endif()
"""
    files = {"CMakeLists.txt": script, "demos/CMakeLists.txt": "add_library(d d.cu)", "demos/d.cu": KERNEL}
    flags = ask(files, "demos/d.cu")
    assert not marks(flags) and "with -DBACKEND=cuda -DP_DEMOS=ON" in flags.notes[-1]
    assert ask({}).is_the_builds and len(runs) == 3


def test_find_cuda_is_told_of_a_gpu(ask):
    script = """cmake_minimum_required(VERSION 3.10)
project(p CXX)
find_package(CUDA REQUIRED)
cuda_select_nvcc_arch_flags(ARCHS Auto)
set(CUDA_NVCC_FLAGS --use_fast_math)
cuda_add_library(a k.cu OPTIONS ${ARCHS})
find_library(ABSENT_LIBRARY not_installed)
target_link_libraries(a ${ABSENT_LIBRARY})
"""
    flags = ask({"CMakeLists.txt": script})
    words = list(map(str, flags.options))
    # Without an answer it lists all the common ones. Older CMakes lower the answer to the newest they know.
    assert "-use_fast_math" in words and len([word for word in words if "code=sm_" in word]) == 1
    assert not marks(flags)


def test_of_many_programs_only_one_is_configured_but_under_its_root(ask):
    program = "project(s CUDA)\n{}add_executable(s{n} s.cu)\n"
    files = {f"s{n}/CMakeLists.txt": program.format("not_a_command()\n" * (n > 0), n=n) for n in range(9)}
    root = f"{CMAKE}add_definitions(-DROOT)\n" + "".join(f"add_subdirectory(s{n})\n" for n in range(9))
    flags = ask({"CMakeLists.txt": root, **files, **{f"s{n}/s.cu": KERNEL for n in range(9)}}, "s0/s.cu")
    assert (macros(flags), marks(flags), len(flags.built_with)) == (["ROOT"], "", 1)


def test_the_nearest_project_answers_for_a_slow_root_with_a_mark(ask, monkeypatch):
    monkeypatch.setattr(search, "_BEFORE_THE_NEAREST_S", 1)
    root = f"{CMAKE}execute_process(COMMAND sleep 100)\nadd_subdirectory(sub)\n"
    nearest = LIBRARY + "add_definitions(-DNEAREST)\n"
    flags = ask({"CMakeLists.txt": root, "sub/CMakeLists.txt": nearest, "sub/k.cu": KERNEL}, "sub/k.cu")
    assert macros(flags) == ["NEAREST"] and "was stopped after 1 s" in marks(flags)


def test_a_slow_build_is_cut_down_to_what_serves_the_file(ask, monkeypatch):
    monkeypatch.setattr(search, "_BEFORE_A_PART_S", 2)
    files = {
        "CMakeLists.txt": CMAKE
        + "".join(f"add_subdirectory({name})\n" for name in ("slow", "headers", "sub")),
        "slow/CMakeLists.txt": "execute_process(COMMAND sleep 100)",
        "headers/CMakeLists.txt": "add_library(h INTERFACE)\ntarget_compile_definitions(h INTERFACE KEPT)",
        "sub/CMakeLists.txt": "add_library(k k.cu)\ntarget_link_libraries(k h)",
    }
    flags = ask({**files, "sub/k.cu": KERNEL}, "sub/k.cu")
    assert macros(flags) == ["KEPT"] and "other folders were left out" in marks(flags)


def test_an_outdated_build_folder_keeps_its_options(ask, project):
    write(project, {"CMakeLists.txt": LIBRARY + "add_definitions(-DMINE=${MINE})\n"})
    words = [
        "cmake",
        "-S",
        project,
        "-B",
        project / "build",
        "-DMINE=7",
        "-DCMAKE_EXPORT_COMPILE_COMMANDS=ON",
    ]
    subprocess.run(words, check=True, capture_output=True)
    assert ask({}).origins == ("compile_commands.json",)
    write(project, {"CMakeLists.txt": LIBRARY + "add_definitions(-DMINE=${MINE} -DNEW)\n"})
    os.utime(project / "CMakeLists.txt", (2e9, 2e9))
    assert (macros(flags := ask({})), marks(flags)) == (["MINE=7", "NEW"], "")
    assert "CMakeLists.txt is newer than" in marks(ask({}, build_scripts=False))
    (project / "build/compile_commands.json").write_text("[{")
    added = ask(
        {"CMakeLists.txt": f"{CMAKE}add_library(n n.cu)\nadd_definitions(-DMINE=${{MINE}})", "n.cu": ""},
        "n.cu",
    )
    assert macros(added) == ["MINE=7"]
