"""What the real CMake cannot be asked: marks, origins, options and bounds."""

import random
import time
from pathlib import Path

import pytest
from warpgauge.project.builds.cmake import reader
from warpgauge.project.builds.machine import Machine
from warpgauge.project.builds.surroundings import Surroundings

from programs import write

pytestmark = pytest.mark.quick
MACHINE = Machine("/cuda/bin/nvcc", "/cuda", "13.0.88", ("sm_75", "sm_80", "sm_89", "sm_90"), "sm_89")
HEAD = "cmake_minimum_required(VERSION 3.24)\nproject(p CXX CUDA)\n"
ASK = "execute_process(COMMAND ./ask OUTPUT_VARIABLE x)\n"
APP = "add_executable(app k.cu)\n"
QUERY = 'int main() { cudaGetDeviceProperties(&p, 0); printf("%d%d", p.major, p.minor); }'


def read(folder, script, files=None, file="k.cu", top="CMakeLists.txt"):
    write(folder, {"CMakeLists.txt": HEAD + script, file: "", **(files or {})})
    return reader.read(str(folder / top), str(folder / file), Surroundings(str(folder), MACHINE))


def line(reading):
    return " ".join(word.text for word in reading.commands[0].words)


def marks(reading):
    unknowns = reading.commands[0].unknowns
    return {
        name
        for each in unknowns
        for name in each.macros or ["folders" if each.is_include_path else "anything"]
    }


@pytest.mark.parametrize(
    ("script", "expected"),
    [
        (ASK + APP + "target_compile_options(app PRIVATE ${x})", "anything"),
        (ASK + APP + "target_compile_definitions(app PRIVATE REV=${x})", "REV"),
        (ASK + APP + "target_include_directories(app PRIVATE ${x}/include)", "folders"),
        (ASK + APP + 'target_compile_options(app PRIVATE "$<$<COMPILE_LANGUAGE:CXX>:${x}>")', ""),
        (ASK + APP + "target_link_options(app PRIVATE ${x})\nset(CMAKE_CXX_FLAGS ${x})", ""),
        (ASK + APP + "add_library(other o.cu)\ntarget_compile_options(other PUBLIC ${x})", ""),
        (ASK + "if(x)\nadd_compile_options(-Xcompiler=-Wall -lineinfo)\nendif()\n" + APP, ""),
        (ASK + "if(x)\nadd_compile_options(-G)\nendif()\n" + APP, "anything"),
        (ASK + "if(x AND WIN32)\nadd_compile_options(-G)\nendif()\n" + APP, ""),
        (ASK + "if(x)\nmessage(FATAL_ERROR no)\nelse()\nadd_compile_options(-G)\nendif()\n" + APP, ""),
        (ASK + "if(x)\ninclude_directories(a)\nelse()\ninclude_directories(b)\nendif()\n" + APP, "anything"),
        (ASK + "foreach(f ${x})\nadd_compile_options(${f})\nendforeach()\n" + APP, "anything"),
        (ASK + 'string(REGEX MATCH "[0-9]+" CMAKE_CUDA_ARCHITECTURES "${x}")\n' + APP, "anything"),
        (ASK + 'if(x MATCHES "v(.)")\nendif()\nadd_definitions(-DV=${CMAKE_MATCH_1})\n' + APP, "V"),
        (ASK + "set(CMAKE_BUILD_TYPE ${x})\n" + APP, "anything"),
        (ASK + "set(CMAKE_CUDA_SEPARABLE_COMPILATION ${x})\n" + APP, "anything"),
        (ASK + "while(x)\nadd_compile_options(-G)\nendwhile()\n" + APP, "anything"),
        (
            ASK
            + "if(x)\nadd_library(a k.cu)\ntarget_compile_options(a PRIVATE -G)\nelse()\n"
            + APP
            + "endif()",
            "anything",
        ),
        ("find_package(Foo)\nif(Foo_FOUND)\nadd_compile_options(-G)\n" + APP + "endif()", ""),
        ("find_package(Foo)\nif(NOT Foo_FOUND)\nreturn()\nendif()\nadd_compile_options(-G)\n" + APP, ""),
        ("find_package(Foo)\nif(FOO_FOUND)\nadd_definitions(-DFOO)\nendif()\n" + APP, "FOO"),
        ("find_package(Foo REQUIRED)\n" + APP + "target_link_libraries(app Foo::foo)", "folders"),
        ("find_package(Foo REQUIRED)\nadd_compile_options(${Foo_FLAGS})\n" + APP, "anything"),
        ("add_compile_options(${CMAKE_CUDA17_STANDARD_COMPILE_OPTION})\n" + APP, "anything"),
        ("find_package(Kokkos REQUIRED)\n" + APP, "anything"),
        ("find_package(Torch)\n" + APP, "anything"),
        ("add_subdirectory(absent)\n" + APP + "target_link_libraries(app m)", ""),
        ("add_subdirectory(absent)\n" + APP + "target_link_libraries(app absent)", "anything"),
        (
            "check_cxx_compiler_flag(-a A)\ncheck_cxx_compiler_flag(-b B)\n"
            "if(NOT A AND NOT B)\nadd_definitions(-DN)\nendif()\n" + APP,
            "N",
        ),
        ("strange()\n" + APP, "anything"),
        ("cmake_minimum_required(VERSION 9.0)\n" + APP, ""),
        (ASK + "find_package(CUDA)\nadd_definitions(${x})\ncuda_add_executable(app k.cu)", "anything"),
        ("include(absent.cmake)\n" + APP, "anything"),
        ("string(JSON f GET {} a)\nadd_compile_options(${f})\n" + APP, "anything"),
        ("string(JSON f GET {} a)\n" + APP, ""),
        (APP + "target_compile_options(app PRIVATE $<STRANGE:a>)", "anything"),
        ("message(FATAL_ERROR no)\n" + APP, "anything"),
    ],
)
def test_a_doubt_marks_only_what_it_can_change(tmp_path, script, expected):
    reading = read(tmp_path, script)
    assert marks(reading) == set(expected.split())
    assert line(reading).isascii()


@pytest.mark.parametrize(
    ("script", "expected"),
    [
        (
            "try_run(r c ${CMAKE_BINARY_DIR} q.cu RUN_OUTPUT_VARIABLE a)\nset(CMAKE_CUDA_ARCHITECTURES ${a})",
            "sm_89",
        ),
        (
            "execute_process(COMMAND nvidia-smi --query-gpu=compute_cap --format=csv,noheader\n"
            "OUTPUT_VARIABLE a OUTPUT_STRIP_TRAILING_WHITESPACE)\n"
            'string(REPLACE . "" CMAKE_CUDA_ARCHITECTURES ${a})',
            "sm_89",
        ),
        ("check_language(CUDA)\nif(CMAKE_CUDA_COMPILER)\nadd_definitions(-DHAS)\nendif()", "-DHAS"),
        ("find_package(Torch REQUIRED)", "code=sm_89 --expt-relaxed-constexpr"),
        ("find_package(OpenMP)\nadd_compile_options(-Xcompiler=${OpenMP_CXX_FLAGS})", "-Xcompiler=-fopenmp"),
    ],
)
def test_common_probes_are_answered(tmp_path, script, expected):
    reading = read(tmp_path, f"{script}\n{APP}", {"q.cu": QUERY})
    assert expected in line(reading)
    assert not marks(reading)


def test_a_rule_that_calls_nvcc_is_a_command(tmp_path):
    script = (
        "add_custom_command(OUTPUT k.ptx COMMAND ${CMAKE_CUDA_COMPILER} -ptx -G ${CMAKE_SOURCE_DIR}/k.cu)"
    )
    assert line(read(tmp_path, script)) == f"/cuda/bin/nvcc -ptx -G {tmp_path}/k.cu"


def test_a_flag_leads_to_the_line_that_wrote_it(tmp_path):
    flags = "set(F\n  -G\n  --use_fast_math)\nlist(APPEND F -DN=${PROJECT_NAME})\n"
    script = "include(f.cmake)\nset(CMAKE_CUDA_ARCHITECTURES 80)\nadd_compile_options(${F})\n" + APP
    words = read(tmp_path, script, {"f.cmake": flags}).commands[0].words
    assert {w.text[:15]: (Path(w.origin.path).name, w.origin.line) for w in words if w.origin} == {
        "-G": ("f.cmake", 2),
        "--use_fast_math": ("f.cmake", 3),
        "-DN=p": ("f.cmake", 4),
        "--generate-code": ("CMakeLists.txt", 4),
    }


def test_the_options_that_a_file_needs_are_named(tmp_path):
    script = """option(WITH_GPU_DEBUG "")\noption(BUILD_TESTS "")\nset(BACKEND cpu CACHE STRING "")
        if(WITH_GPU_DEBUG)\nadd_compile_options(-G)\nendif()
        if(BUILD_TESTS)\nadd_subdirectory(tests)\nendif()"""
    inner = 'if(${BACKEND} STREQUAL "cuda")\n' + APP + "endif()"
    reading = read(tmp_path, script, {"tests/CMakeLists.txt": inner}, "tests/k.cu")
    assert reading.commands[0].needed_options == ("-DBUILD_TESTS=ON", "-DBACKEND=cuda")
    assert "-G" not in line(reading)


def test_only_a_script_with_a_project_starts_a_build_below_another(tmp_path):
    for start, count in (("", 0), (HEAD, 1)):
        script = start + "enable_language(CUDA)\n" + APP
        reading = read(tmp_path, "", {"sub/CMakeLists.txt": script}, "sub/k.cu", "sub/CMakeLists.txt")
        assert len(reading.commands) == count


def test_an_unlisted_file_has_an_obstacle_only_if_something_may_list_it(tmp_path):
    assert read(tmp_path, "add_executable(app o.cu)").obstacle is None
    assert read(tmp_path, ASK + "add_executable(app ${x})").obstacle.location.line == 3


def test_line_ends_a_bom_and_odd_folders_change_nothing(tmp_path):
    script = "file(GLOB s *.cu) # all\ninclude_directories(inc)\n"
    script += 'set(CMAKE_CUDA_FLAGS "-G \\\n-DA")\nadd_library(a ${s})\n'
    plain, odd = tmp_path / "a", tmp_path / "é b"
    encoded = ("\ufeff" + HEAD + script).replace("\n", "\r\n").encode()
    assert line(read(odd, "", {"CMakeLists.txt": encoded})) == line(read(plain, script)).replace(
        str(plain), str(odd)
    )


@pytest.mark.parametrize(
    "bomb",
    [
        "while(1)\nendwhile()",
        "function(f)\nf()\nendfunction()\nf()",
        "include(CMakeLists.txt)",
        'set(a x)\nforeach(i RANGE 99)\nset(a "${a}${a}")\nendforeach()',
        "foreach(i RANGE 99999999999)\nendforeach()",
        "string(REPEAT x 99999999999 a)",
        "if(1)\n" * 3000 + "endif()\n" * 3000,
        'set(a "never closed',
    ],
    ids=range(8),
)
def test_a_bomb_is_an_obstacle(tmp_path, bomb):
    started = time.process_time()
    assert read(tmp_path, f"{bomb}\n{APP}").obstacle
    assert time.process_time() - started < 3


def test_a_regular_expression_that_would_not_end_is_a_doubt(tmp_path):
    script = f'string(REGEX MATCH "^(a+)+b" f {"a" * 60})\nadd_compile_options(${{f}})\n'
    assert marks(read(tmp_path, script + APP)) == {"anything"}


def test_damaged_scripts_raise_nothing(tmp_path):
    snippets = (Path(__file__).parent / "snippets.cmake").read_text().split("\n\n")
    for seed in range(300):
        chance = random.Random(seed)
        words = chance.choice(snippets).split(" ")
        words[chance.randrange(len(words))] = chance.choice(["", "${x}", '""', "-1", "$<", "${", "[", "/"])
        script = ASK + " ".join(words) + "\nadd_compile_options(${r})\n" + APP
        reading = read(tmp_path / str(seed), script)
        assert reading.commands or reading.obstacle, script
