from builds_asked import CMAKE, KERNEL, contents, flags_of, words_of
from projects import analyze


def test_generated_headers_serve_and_stay_out_of_the_tree(ask, project):
    script = f"""{CMAKE}
configure_file(size.in ${{CMAKE_SOURCE_DIR}}/size.h)
file(WRITE ${{CMAKE_BINARY_DIR}}/all.h "#include \\"${{CMAKE_SOURCE_DIR}}/own.h\\"")
add_library(a k.cu)
set_target_properties(a PROPERTIES CUDA_ARCHITECTURES native)
target_include_directories(a PRIVATE ${{CMAKE_BINARY_DIR}})
"""
    source = '#include "size.h"\n#include "all.h"\n'
    source += "__global__ void k(int* p) { __shared__ int s[N * M]; s[*p] = 1; *p = s[p[1]]; }"
    files = {"CMakeLists.txt": script, "size.in": "#define N @N@", "own.h": "#define M 2", "k.cu": source}
    attempt = ask(files, "-DN=10")
    assert (attempt.failure, attempt.kept_out) == (None, (str(project / "size.h"),))
    assert {path.name for path in contents(project)} == {*files, ".git", "HEAD"}
    [kernel] = analyze(project / "k.cu").kernels
    assert (kernel.static_shared_bytes, kernel.arch, kernel.caveats) == (80, "sm_90", ())


def test_a_failed_run_still_gives_commands(ask, project):
    script = f"""{CMAKE}add_executable(a k.cu x.cpp)
set_source_files_properties(x.cpp PROPERTIES LANGUAGE CUDA)
target_compile_definitions(a PRIVATE CELLS=9)
target_link_libraries(a Not::There)
"""
    attempt = ask({"CMakeLists.txt": script, "x.cpp": KERNEL})
    assert attempt.failure and "Not::There" in attempt.complaints
    assert "-DCELLS=9" in words_of(project / "x.cpp")
    assert not flags_of(project / "k.cu").caveats


def test_find_cuda_is_told_of_a_gpu(ask, project):
    script = """cmake_minimum_required(VERSION 3.10)
project(p CXX)
find_package(CUDA REQUIRED)
cuda_select_nvcc_arch_flags(ARCHS Auto)
include(flags.cmake)
cuda_add_library(a k.cu OPTIONS ${ARCHS})
"""
    ask({"CMakeLists.txt": script, "flags.cmake": "set(CUDA_NVCC_FLAGS --use_fast_math)"})
    words = words_of(project / "k.cu")
    assert "-use_fast_math" in words
    # Without an answer it lists all the common ones. Older CMakes lower the answer to the newest they know.
    assert len([word for word in words if "code=sm_" in word]) == 1
    (project / "flags.cmake").write_text("")
    assert [caveat.subject for caveat in flags_of(project / "k.cu").caveats] == ["flags.cmake"]
