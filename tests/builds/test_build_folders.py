import json
import os
import random
import shlex
import subprocess
import time

import pytest

from builds_asked import CMAKE, KERNEL, flags_of, words_of
from programs import write
from warpgauge.builds.leftovers.folders import read_build
from warpgauge.model import FlagOrigin
from warpgauge.toolchain.options import parse

SCRIPT = f"""{CMAKE}include(flags.cmake)
add_library(a SHARED k.cu "sub dir/x.cpp")
target_compile_definitions(a PRIVATE "TEXT=\\"a b\\"" "PRICE=$5" "PAIR=(1)")
target_include_directories(a PRIVATE "sub dir")
set_source_files_properties("sub dir/x.cpp" PROPERTIES LANGUAGE CUDA COMPILE_OPTIONS --use_fast_math)
set_target_properties(a PROPERTIES CUDA_SEPARABLE_COMPILATION ON CUDA_ARCHITECTURES "80;90-real")
"""
TORCH_NINJA = """\
ninja_required_version = 1.3
nvcc = nvcc
cuda_post_cflags = --compiler-options ''"'"'-fPIC'"'"'' -DCELLS=9
rule cuda_compile
  depfile = $out.d
  command = $nvcc -MD -MF $out.d -c $in -o $out $cuda_post_cflags
build k.o: cuda_compile {}
"""


def edit_later(path):
    os.utime(path, ns=(later := time.time_ns() + 10**9, later))


def generate(folder, generator, *options):
    command = ["cmake", "-S", folder, "-B", folder / "build", "-G", generator, *options]
    subprocess.run(command, check=True, capture_output=True)


@pytest.mark.parametrize("generator", ["Ninja", "Unix Makefiles"])
def test_cmakes_build_gives_the_databases_flags_until_a_script_is_edited(tmp_path, generator):
    write(folder := tmp_path / "é b", {"k.cu": KERNEL, "sub dir/x.cpp": KERNEL, "CMakeLists.txt": SCRIPT})
    write(folder, {"flags.cmake": "set(CMAKE_BUILD_TYPE Release)"})
    generate(folder, generator, "-DCMAKE_EXPORT_COMPILE_COMMANDS=ON")
    sources = folder / "k.cu", folder / "sub dir/x.cpp"
    # CMake's database keeps the doubled dollar sign that is meant for make and ninja.
    expected = [[word.replace("$$", "$") for word in words_of(each)] for each in sources]
    (folder / "build/compile_commands.json").unlink()
    assert [words_of(each) for each in sources] == expected
    flags = flags_of(sources[0])
    assert (flags.origins, flags.caveats, len(flags.notes)) == ((FlagOrigin.LEFT_BEHIND,), (), 1)
    edit_later(folder / "flags.cmake")
    assert FlagOrigin.LEFT_BEHIND not in flags_of(sources[0]).origins


@pytest.mark.parametrize("generator", ["Ninja", "Unix Makefiles"])
def test_find_cudas_command_is_the_one_that_runs(tmp_path, generator):
    script = f"""cmake_minimum_required(VERSION 3.10)
project(p CXX)
find_package(CUDA REQUIRED)
set(CUDA_NVCC_EXECUTABLE {tmp_path}/nvcc)
set(CUDA_NVCC_FLAGS -O2 "-DA=1" -gencode arch=compute_80,code=sm_80)
set(CUDA_NVCC_FLAGS_RELEASE --use_fast_math)
add_definitions(-DB=2)
include_directories("in c")
cuda_add_library(a k.cu OPTIONS -DC DEBUG -G)
"""
    recorder = "#!/usr/bin/env python3\nimport json, sys\n"
    recorder += f"open('{tmp_path}/seen', 'w').write(json.dumps(sys.argv))\n"
    recorder += "open(sys.argv[sys.argv.index('-o') + 1], 'w')\n"
    write(tmp_path, {"k.cu": KERNEL, "CMakeLists.txt": script, "nvcc": recorder})
    (tmp_path / "nvcc").chmod(0o755)
    generate(tmp_path, generator, "-DCMAKE_BUILD_TYPE=Release", "-DCMAKE_EXPORT_COMPILE_COMMANDS=ON")
    found = flags_of(tmp_path / "k.cu", trusted=True).options
    subprocess.run(["cmake", "--build", tmp_path / "build"], check=True, capture_output=True)
    assert found == parse(json.loads((tmp_path / "seen").read_text()), str(tmp_path))


def test_pytorchs_folder_counts_unless_the_user_says_otherwise(tmp_path):
    source = write(tmp_path, {"k.cu": KERNEL, "setup.py": "import knobs", "knobs.py": ""})
    write(tmp_path, {"build/temp.linux-x86_64-cpython-311/build.ninja": TORCH_NINJA.format(source)})
    assert words_of(source) == ["-Xcompiler=-fPIC", "-DCELLS=9"]
    write(tmp_path, {"warpgauge.toml": "flags = ['-O3']"})
    assert words_of(source) == ["-Xcompiler=-fPIC", "-DCELLS=9", "-O3"]
    assert words_of(source, build_scripts=False) == ["-O3"]
    edit_later(tmp_path / "knobs.py")
    assert "knobs.py is newer than" in str(flags_of(source).caveats[0])


def generated_manifest(choose, name, files, depth=0):
    def value():
        return " ".join(choose.choices(["-DX$a", "-DY${b}", "$c", "-DZ$:1", "$\n   -DW", "-D$ S"], k=2))

    lines = [f"rule r{name}\n  # note\n  command = nvcc {value()} -c $in -o $out"]
    for number in range(8):
        kind, inner = choose.randrange(4), f"{name}_{number}"
        if kind == 0:
            lines.append(f"{choose.choice('abc')} = {value()}")
        elif kind == 1 and depth < 2:
            generated_manifest(choose, inner, files, depth + 1)
            lines.append(f"{choose.choice(['include', 'subninja'])} {inner}.ninja")
        else:
            own = f"\n  {choose.choice('abc')} = {value()}" * choose.randrange(2)
            lines.append(f"build {inner}.o | {inner}.d: r{name} s$ {inner}.cu | no.cu || nor.cu{own}")
    files[f"{name}.ninja"] = "\n".join(lines) + "\n"


@pytest.mark.parametrize("seed", range(25))
def test_generated_manifests_are_read_as_ninja_does(tmp_path, seed):
    generated_manifest(random.Random(seed), "build", files := {})
    write(tmp_path, files)
    real = subprocess.run(
        ["ninja", "-t", "commands"], cwd=tmp_path, check=True, capture_output=True, text=True
    )
    ours = [command.words for command in read_build(str(tmp_path / "build.ninja")).commands]
    assert sorted(ours) == sorted(map(shlex.split, real.stdout.splitlines()))


@pytest.mark.parametrize(
    "text",
    [
        "include build.ninja\n",
        "include missing.ninja\n",
        "a = x\n" + "a = $a$a$a$a\n" * 40,
        "rule r\n  command = nvcc $command\nbuild o: r k.cu\n",
        "rule r\n  command = nvcc `flags` $in\nbuild o: r k.cu\n",
        'rule r\n  command = nvcc "$$FLAGS" $in\nbuild o: r k.cu\n',
    ],
)
def test_what_cannot_be_known_is_passed_over(tmp_path, text):
    source = write(tmp_path, {"k.cu": KERNEL, "build/build.ninja": text.replace("k.cu", "../k.cu")})
    assert FlagOrigin.LEFT_BEHIND not in flags_of(source).origins
