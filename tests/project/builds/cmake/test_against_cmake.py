"""Compares the reader's commands with those of the real CMake. Each project is configured once."""

import json
import random
import re
import shlex
import subprocess
from pathlib import Path

import pytest
from warpgauge.project.builds.cmake import reader
from warpgauge.project.builds.machine import machine_for
from warpgauge.project.builds.surroundings import Surroundings

from programs import write
from warpgauge.settings import Settings
from warpgauge.toolchain.options import parse

SNIPPETS = (Path(__file__).parent / "snippets.cmake").read_text().split("\n\n")

# In these, @ is the case's number, % another number, and T one of the case's targets.
STATEMENTS = [
    "add_definitions(-DA% -ftz=true)",
    "add_compile_definitions(B%=1)",
    "add_compile_options($<$<COMPILE_LANGUAGE:CUDA>:--maxrregcount=3%> $<$<COMPILE_LANGUAGE:CXX>:-DNO>)",
    "include_directories(d%)",
    "include_directories(SYSTEM s%)",
    "include_directories(BEFORE b% c%)",
    'string(APPEND CMAKE_CUDA_FLAGS " -DF% --use_fast_math")',
    'set(CMAKE_CUDA_FLAGS_RELEASE "-DR%")',
    "set(CMAKE_CUDA_ARCHITECTURES 80-real 86 90-virtual)",
    "set(CMAKE_CUDA_ARCHITECTURES OFF)",
    "set(CMAKE_CUDA_STANDARD 14)",
    "set(CMAKE_CUDA_STANDARD 17)",
    "set(CMAKE_CXX_STANDARD 14)",
    "set(CMAKE_CXX_STANDARD 17)",
    "set(CMAKE_CXX_STANDARD_REQUIRED ON)",
    "set(CMAKE_CUDA_STANDARD_REQUIRED ON)",
    "set(CMAKE_CUDA_EXTENSIONS OFF)",
    "set(CMAKE_CXX_EXTENSIONS OFF)",
    "set(CMAKE_CUDA_SEPARABLE_COMPILATION ON)",
    "set(CMAKE_INTERPROCEDURAL_OPTIMIZATION ON)",
    "set(CMAKE_POSITION_INDEPENDENT_CODE ON)",
    "set(CMAKE_INCLUDE_CURRENT_DIR ON)",
    "set(BUILD_SHARED_LIBS ON)",
    "set_source_files_properties(a.cu PROPERTIES COMPILE_FLAGS -DS% COMPILE_DEFINITIONS SD%)",
    "set_property(SOURCE b.cu APPEND PROPERTY COMPILE_OPTIONS -fmad=false)",
]
TARGET_STATEMENTS = [
    "target_compile_definitions(T SCOPE -DT% $<$<CONFIG:Release>:REL>)",
    'target_compile_options(T SCOPE "SHELL:-Xptxas -O%" -restrict)',
    "target_compile_options(T BEFORE SCOPE -prec-div=false -restrict)",
    "target_include_directories(T SCOPE i% $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/j%>)",
    "target_include_directories(T SYSTEM SCOPE y%)",
    "target_compile_features(T SCOPE cxx_std_14)",
    "target_compile_features(T SCOPE cxx_std_17)",
    "target_compile_features(T SCOPE cuda_std_17)",
    "target_link_libraries(T SCOPE face@)",
    "target_link_libraries(T SCOPE CUDA::cudart Threads::Threads)",
    "target_link_libraries(main@ SCOPE alias@::lib)",
    "set_target_properties(T PROPERTIES CUDA_ARCHITECTURES 89 CUDA_SEPARABLE_COMPILATION ON)",
    "set_property(TARGET T APPEND PROPERTY COMPILE_DEFINITIONS P%)",
    "set_property(TARGET T PROPERTY CUDA_STANDARD 14)",
]
TARGETS = """add_library(face@ INTERFACE)
target_compile_definitions(face@ INTERFACE FACE)
target_include_directories(face@ INTERFACE face)
add_library(lib@ KIND b.cu c.cpp)
set_source_files_properties(c.cpp PROPERTIES LANGUAGE CUDA)
add_library(alias@::lib ALIAS lib@)
add_executable(main@ a.cu)"""
# The reader cannot know the first two, and so must be right or say that it may not be.
CONDITIONS = [
    "YES_OUT",
    "NO_OUT",
    "NOT YES_OUT",
    "YES_OUT AND NOT NO_OUT",
    "flag",
    "NOT flag",
    "UNIX",
    "WIN32",
]


def statements(chance, pool, count, conditions):
    lines = []
    for _ in range(count):
        line = chance.choice(pool).replace("%", str(chance.randrange(4)))
        line = re.sub(r"\bT\b", chance.choice(["main@", "lib@"]), line)
        line = line.replace("SCOPE", chance.choice(["PRIVATE", "PUBLIC", "INTERFACE"]))
        test = chance.choice(conditions)
        forms = [
            f"if({test})\n{line}\nelse()\nset(flag ON)\nendif()",
            f"macro(m@)\n{line}\nendmacro()\nif({test})\nm@()\nendif()",
            f"foreach(i 1 2)\nif({test})\nbreak()\nendif()\n{line}\nendforeach()",
            f"function(f@)\nif({test})\nreturn()\nendif()\nset(flag ON PARENT_SCOPE)\nendfunction()\nf@()",
        ]
        lines.append(chance.choice(forms) if chance.random() < 0.3 else line)
    return lines


def generated(seed, conditions):
    chance = random.Random(seed)
    lines = statements(chance, STATEMENTS, 5, conditions)
    lines.append(TARGETS.replace("KIND", chance.choice(["", "STATIC", "SHARED", "OBJECT"])))
    lines += statements(chance, STATEMENTS + TARGET_STATEMENTS * 4, 9, conditions)
    return "\n".join(lines).replace("@", str(seed))


def configure(folder, *options):
    nvcc = machine_for(Settings()).nvcc
    command = ["cmake", "-S", folder, "-B", folder / "build", f"-DCMAKE_CUDA_COMPILER={nvcc}", *options]
    done = subprocess.run([*command, "-DCMAKE_EXPORT_COMPILE_COMMANDS=ON"], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


def flags(words, folder):
    """Each CMake has its own order of the kinds of flag, and its own idea of the toolkit's folders."""
    home = machine_for(Settings()).cuda_home
    options = [each for each in parse(words[1:], str(folder)) if not re.search(f"{home}|/cuda/", str(each))]
    return [str(each) for each in sorted(options, key=lambda o: (o.name, o.name == "D" and o.value))]


def read(folder, file):
    surroundings = Surroundings(str(folder), machine_for(Settings()))
    return reader.read(str(folder / "CMakeLists.txt"), str(file), surroundings).commands[0]


@pytest.mark.parametrize(("policies", "kind", "first"), [("3.25", "Release", 0), ("3.18", '""', 1000)])
def test_commands_are_cmakes_or_say_that_they_may_not_be(tmp_path, policies, kind, first):
    cases = {f"g{seed}": generated(seed, CONDITIONS[4:]) for seed in range(first, first + 50)}
    cases |= {f"u{seed}": generated(seed, CONDITIONS) for seed in range(first + 50, first + 100)}
    for number, snippet in enumerate(SNIPPETS):
        tail = f'string(REPLACE ";" "+" r "${{r}}")\nadd_library(s{number} a.cu)\n'
        tail += f'target_compile_definitions(s{number} PRIVATE "R=${{r}}")'
        cases[f"s{number}"] = f"{snippet}\n{tail}"
    top = f"""cmake_minimum_required(VERSION {policies})
        project(p VERSION 1.2 LANGUAGES CXX CUDA)
        set(CMAKE_BUILD_TYPE {kind})
        find_package(Threads)
        find_package(CUDAToolkit)
        execute_process(COMMAND printf 1 OUTPUT_VARIABLE YES_OUT)
        execute_process(COMMAND printf 0 OUTPUT_VARIABLE NO_OUT)
        """
    files = {"CMakeLists.txt": top + "".join(f"add_subdirectory({name})\n" for name in cases)}
    for name, text in cases.items():
        files |= {
            f"{name}/CMakeLists.txt": text,
            **{f"{name}/{each}": "" for each in ("a.cu", "b.cu", "c.cpp")},
        }
    write(tmp_path, files | {"version.txt": "x\nV1\n"})
    configure(tmp_path)
    entries = json.loads((tmp_path / "build/compile_commands.json").read_text())
    assert len(entries) == 300 + len(SNIPPETS)
    wrong = []
    for entry in entries:
        command, case = read(tmp_path, entry["file"]), Path(entry["file"]).parent.name
        ours = flags([word.text for word in command.words], command.directory)
        real = flags(shlex.split(entry["command"]), entry["directory"])
        doubts = [each for each in command.unknowns if each.macros != {"_REENTRANT"}]
        if case[0] == "u":
            if any(not each.macros and not each.is_include_path for each in doubts):
                continue
            excused = [f"-D{name}(=|$)" for each in doubts for name in each.macros or ()]
            excused += ["-I|-isystem"] * any(each.is_include_path for each in doubts)
            excused += ["-O"] * ("-D__OPTIMIZE__(=|$)" in excused)
            excused += ["-Xcompiler=-fPI"] * ("-D__PIC__(=|$)" in excused)
            ours, real = (
                [f for f in side if not any(re.match(e, f) for e in excused)] for side in (ours, real)
            )
        if ours != real or (doubts and case[0] != "u"):
            wrong.append((entry["file"], set(ours) - set(real), set(real) - set(ours), doubts))
    assert not wrong, "\n".join(map(str, wrong))


def test_find_cuda_gives_the_modules_commands(tmp_path):
    script = """cmake_minimum_required(VERSION 3.10)
        project(p C CXX)
        set(CMAKE_BUILD_TYPE Release)
        set(CUDA_NVCC_FLAGS -DEARLY)
        set(CUDA_SEPARABLE_COMPILATION ON)
        set(CUDA_PROPAGATE_HOST_FLAGS OFF)
        find_package(CUDA REQUIRED)
        set(CMAKE_CXX_FLAGS "-DHOST -fopenmp")
        cuda_select_nvcc_arch_flags(archs 7.5 Ampere 8.6+PTX)
        list(APPEND CUDA_NVCC_FLAGS ${archs} "-ftz=true -DSPACED")
        set(CUDA_NVCC_FLAGS_RELEASE -DFAST)
        cuda_include_directories(only)
        cuda_add_library(one SHARED a.cu OPTIONS -DOWN DEBUG -G RELEASE -restrict)
        set(CUDA_SEPARABLE_COMPILATION ON)
        set(CUDA_PROPAGATE_HOST_FLAGS OFF)
        cuda_add_executable(two b.cu)
        target_compile_definitions(one PUBLIC LATE)
        target_compile_options(two PRIVATE -DIGNORED)
        target_link_libraries(two one)
        add_definitions(-DEVERYWHERE)
        include_directories(all)"""
    write(tmp_path, {"CMakeLists.txt": script, "a.cu": "", "b.cu": ""})
    configure(tmp_path, f"-DCUDA_TOOLKIT_ROOT_DIR={machine_for(Settings()).cuda_home}")
    for name in ("a.cu", "b.cu"):
        [rule] = tmp_path.glob(f"build/**/*_generated_{name}.o.Release.cmake")
        rule.write_text(
            re.sub(r'set\(CUDA_NVCC_EXECUTABLE ".*"', 'set(CUDA_NVCC_EXECUTABLE "echo"', rule.read_text())
        )
        given = [f"-Dgenerated_file={tmp_path}/o", "-Dbuild_configuration=Release", "-Dverbose=OFF"]
        (rule.parent / rule.name.replace("Release.cmake", "NVCC-depend")).touch()
        printed = subprocess.run(["cmake", *given, "-P", rule], capture_output=True, text=True).stdout
        line = next(line for line in printed.splitlines() if re.search(" -d?c ", line))
        real = flags(["nvcc", *line.replace('"', "").replace(" ,", " ").split()], tmp_path)
        command = read(tmp_path, tmp_path / name)
        assert flags([word.text for word in command.words], tmp_path) == [f for f in real if "ccbin" not in f]
        assert not command.unknowns


@pytest.mark.parametrize("policies", ["3.17", "3.24"])
def test_what_is_set_before_the_project_lasts_as_in_cmake(tmp_path, policies):
    script = f"""cmake_minimum_required(VERSION {policies})
        set(CMAKE_BUILD_TYPE Release)
        set(CMAKE_CUDA_FLAGS -DEARLY)
        set(CMAKE_CUDA_FLAGS_RELEASE -DEARLY_RELEASE)
        project(p CUDA)
        add_executable(app a.cu)"""
    write(tmp_path, {"CMakeLists.txt": script, "a.cu": ""})
    configure(tmp_path)
    [entry] = json.loads((tmp_path / "build/compile_commands.json").read_text())
    ours = [word.text for word in read(tmp_path, entry["file"]).words]
    assert flags(ours, tmp_path) == flags(shlex.split(entry["command"]), entry["directory"])
