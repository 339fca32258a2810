import json
import os
import shutil
import subprocess

import pytest

import warpgauge
from programs import PROGRAMS, SCALE, figures, plain_nvcc, ring, write
from warpgauge.base.jobs import Job
from warpgauge.base.process import run
from warpgauge.toolchain.discovery import find_nvcc

SIZED = ring(cells="CELLS")


def database(folder, *commands, file="k.cu"):
    key = "command" if isinstance(commands[0], str) else "arguments"
    return json.dumps([{"directory": str(folder), "file": file, key: command} for command in commands])


def analyze(path, arch=None, **settings):
    return warpgauge.analyze(path, arch, gpu="off", **settings)


def messages(report, code):
    return [finding.message for finding in report.diagnostics if finding.code == code]


def configured(name, folder, *options):
    shutil.copytree(PROGRAMS / name, folder, dirs_exist_ok=True)
    command = [
        "cmake",
        "-S",
        folder,
        "-B",
        folder / "out/build/x",
        f"-DCMAKE_CUDA_COMPILER={find_nvcc()}",
        *options,
    ]
    subprocess.run(command, check=True, capture_output=True)
    return folder


def test_a_cmake_project_and_its_header(tmp_path):
    root = configured("cmake_project", tmp_path, "-DCMAKE_CUDA_ARCHITECTURES=80;90a-real")
    for file in ("src/filter.cu", "include/ring_filter.cuh"):
        report = analyze(root / file)
        assert [(c.arch, c.flags_from) for c in report.compilations] == [
            ("sm_90a", "compile_commands.json"),
            ("sm_80", "compile_commands.json"),
        ]
        first = report.kernels[0]
        assert (first.path, first.line, first.registers) == (str(root / "include/ring_filter.cuh"), 8, 88)
        assert first.accuracy == "exact"


def test_an_unconfigured_project_is_marked(tmp_path):
    shutil.copytree(PROGRAMS / "cmake_project", tmp_path, dirs_exist_ok=True)
    [kernel] = analyze(tmp_path / "src/filter.cu").kernels
    assert (kernel.registers, kernel.accuracy) == (16, "approximate")
    assert "CMakeLists.txt" in kernel.caveat


def test_separate_compilation(tmp_path):
    root = configured("rdc", tmp_path)
    assert [(k.registers, k.accuracy) for k in analyze(root / "kernel.cu").kernels] == [(179, "exact")]
    (root / "material.cu").write_text("")
    [kernel] = analyze(root / "kernel.cu").kernels
    assert (kernel.registers, kernel.accuracy) == (24, "lower-bound")
    assert "settle" in kernel.caveat


def test_the_link_gives_a_templates_shared_memory(tmp_path):
    source = """template <int N> __global__ void k(float* p) { __shared__ float s[N]; s[threadIdx.x] = *p;
    __syncthreads(); *p = s[3]; }\ntemplate __global__ void k<64>(float*);\n"""
    report = analyze(
        write(tmp_path, {"k.cu": source + SCALE}), ["sm_90", "sm_80", "sm_120"], flags=["-rdc=true"]
    )
    assert [kernel.static_shared_bytes for kernel in report.kernels] == [256, 0] * 3


def test_flags_that_the_compiler_asks_for_are_guessed():
    report = analyze(PROGRAMS / "parent_child.cu")
    assert (report.compilations[0].flags, report.compilations[0].flags_from) == (("-rdc=true",), "guessed")
    assert [(k.registers, k.launches_kernels) for k in report.kernels] == [(76, False), (24, True)]


@pytest.mark.parametrize(
    "command",
    [
        "ccache nvcc -forward-unknown-to-host-compiler --options-file flags.rsp -Werror all-warnings -fPIC "
        '"--generate-code=arch=compute_86,code=[compute_86,sm_86]" -MD -MT k.o -MF k.d -x cu -c k.cu -o k.o',
        [
            "nvcc",
            "-gencode",
            "arch=compute_86,code=sm_86",
            "-D",
            "CELLS=72",
            "-Xcompiler=-Wall,-O2",
            "-c",
            "k.cu",
        ],
        "nvcc --Wno-deprecated-gpu-targets -arch compute_86 -code sm_86 "
        "-Xcompiler '-DCELLS=72 -fPIC' -t0 -c k.cu",
    ],
)
def test_forms_of_a_command(tmp_path, command):
    files = {
        "k.cu": SIZED,
        "flags.rsp": '-DCELLS=72 -isystem="."',
        "compile_commands.json": database(tmp_path, command),
    }
    report = analyze(path := write(tmp_path, files))
    assert (report.arch, report.compilations[0].dropped_flags) == ("sm_86", ())
    assert figures(report) == plain_nvcc(path, "-DCELLS=72", arch="sm_86")


def test_the_optimised_configuration_wins(tmp_path):
    commands = database(tmp_path, "nvcc -arch=sm_90 -G -g -c k.cu", "nvcc -arch=sm_90 -O3 -DNDEBUG -c k.cu")
    [compilation] = analyze(
        write(tmp_path, {"k.cu": SCALE, "build/compile_commands.json": commands})
    ).compilations
    assert not compilation.debug
    assert "2 configurations" in " ".join(compilation.notes)


def test_a_file_that_is_not_listed_borrows_flags(tmp_path):
    commands = database(tmp_path, "nvcc -arch=sm_90 -DCELLS=72 -c k.cu")
    report = analyze(write(tmp_path, {"new.cu": SIZED, "compile_commands.json": commands}))
    assert report.kernels[0].registers == 80
    assert "those of k.cu" in " ".join(report.compilations[0].notes)


def test_clangs_entries(tmp_path):
    commands = database(
        tmp_path, "clang++ -x cuda --cuda-gpu-arch=sm_90 -DCELLS=72 -fcolor-diagnostics -c k.cu"
    )
    [kernel] = analyze(write(tmp_path, {"k.cu": SIZED, "compile_commands.json": commands})).kernels
    assert (kernel.registers, kernel.accuracy) == (80, "approximate")
    assert "nvcc made" in kernel.caveat


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("warpgauge.toml", '# café\nflags = ["-Iinc", "-DCELLS=72"]\n'),
        ("compile_flags.txt", "-xcuda\n-I\ninc\n-DCELLS=72\n"),
        (
            ".clangd",
            "CompileFlags:\n  Add: [-Iinc, -DCELLS=72]\n"
            "---\nIf:\n  PathMatch: x.*\nCompileFlags:\n  Add: -G\n",
        ),
        (
            "compile_commands.json",
            '[\n{"directory": ".", "file": "src/k.cu", "command": "nvcc -Iinc -DCELLS=72"}]',
        ),
    ],
)
def test_files_of_flags_as_people_save_them(tmp_path, name, text):
    files = {
        "src/k.cu": '#include "a.h"\n' + SIZED,
        "inc/a.h": "",
        name: "\ufeff" + text.replace("\n", "\r\n"),
    }
    report = analyze(write(tmp_path / "my prój, $x", files), "sm_90")
    assert (report.compilations[0].flags_from, report.kernels[0].registers, report.diagnostics) == (
        name,
        80,
        (),
    )


@pytest.mark.parametrize(
    ("name", "text", "line", "words"),
    [
        ("warpgauge.toml", "\nflags = [,]", 2, "not valid TOML"),
        ("warpgauge.toml", "\n\nflags = 3", 3, "'flags' must be a list"),
        ("warpgauge.toml", "trusted = true", 1, "'trusted' is ignored"),
        ("compile_commands.json", "[\n{,}]", 2, "not valid JSON"),
        ("compile_commands.json", '[{"file": 3}]', 1, "entry 1"),
        (".clangd", "a: b\n c: [", 2, "cannot be read"),
    ],
)
def test_a_malformed_file_is_named_and_left_out(tmp_path, name, text, line, words):
    report = analyze(write(tmp_path, {"k.cu": SCALE, name: text}))
    [finding] = report.diagnostics
    assert (finding.location.path, finding.location.line) == (str(tmp_path / name), line)
    assert words in finding.message
    assert report.kernels


def test_the_nearest_include_folder_is_found(tmp_path):
    files = {
        "app/src/k.cu": "#include <lib/size.h>\n" + SIZED,
        "app/include/lib/size.h": '#include "deeper.h"\n',
        "common/deeper.h": "#define CELLS 72\n",
        "other/include/lib/size.h": "#define CELLS 8\n",
        ".git/HEAD": "",
    }
    report = analyze(write(tmp_path, files))
    assert (report.compilations[0].flags_from, report.kernels[0].registers) == ("guessed", 80)


def test_headers_of_the_active_python_environment(tmp_path, monkeypatch):
    torch = "lib/python3.12/site-packages/torch/include"
    header = "#ifdef __CUDA_NO_HALF_OPERATORS__\n#define CELLS 72\n#endif\n"
    write(
        tmp_path / "env",
        {f"{torch}/torch/csrc/api/include/torch/all.h": header, f"{torch}/torch/extension.h": ""},
    )
    monkeypatch.setenv("VIRTUAL_ENV", str(tmp_path / "env"))
    report = analyze(write(tmp_path / "project", {"k.cu": "#include <torch/all.h>\n" + SIZED}))
    assert (report.kernels[0].registers, report.diagnostics) == (80, ())


def test_errors_from_our_own_guess_are_one_message(tmp_path):
    source = "__global__ void k(int* p) {\n p[0] = A;\n p[1] = B;\n p[2] = C;\n}\n"
    [message] = messages(analyze(write(tmp_path, {"k.cu": source, "Makefile": "all: k.cu"})), "compile-error")
    assert "warpgauge.toml" in message


def test_a_strangers_flags_run_nothing(tmp_path):
    mark = tmp_path / "ran"
    root = tmp_path / "project"
    write(root, {"g++": f'#!/bin/sh\ntouch {mark}\nexec g++ "$@"\n', "nvcc": f"#!/bin/sh\ntouch {mark}\n"})
    for name in ("g++", "nvcc"):
        (root / name).chmod(0o755)
    inert = [f"-DA=$(touch {mark})", f"-DB=`touch {mark}`", f'-I";touch {mark};"', "-DCELLS=72"]
    refused = [
        f"-ccbin={root}/g++",
        f"-Xcompiler=-wrapper,{root}/g++",
        f"-Xptxas=-O3;touch${{IFS}}{mark}",
        f"-Xcompiler=-B{root}",
    ]
    commands = database(root, [str(root / "nvcc"), *inert, *refused, "-arch=sm_90"])
    report = analyze(write(root, {"k.cu": SIZED, "compile_commands.json": commands}))
    assert (report.kernels[0].registers, report.kernels[0].accuracy) == (80, "approximate")
    assert len(report.compilations[0].dropped_flags) == 5
    assert not mark.exists()
    write(root, {"compile_commands.json": database(root, ["nvcc", "-DCELLS=72", refused[0]])})
    assert analyze(root / "k.cu", trusted=True).compilations[0].dropped_flags == ()
    assert mark.exists()


def test_a_host_compiler_of_the_machine_is_allowed(tmp_path):
    files = {"k.cu": SCALE, "warpgauge.toml": f'flags = ["-ccbin", "{shutil.which("g++")}"]'}
    assert analyze(write(tmp_path, files)).compilations[0].flags == (f"-ccbin={shutil.which('g++')}",)


def test_unsaved_text_finds_the_header_beside_it(tmp_path):
    files = {"src/k.cu": "", "src/size.h": "#define CELLS 72", "inc/size.h": "#define CELLS 8"}
    report = analyze(write(tmp_path, files), text='#include "size.h"\n' + SIZED, flags=[f"-I{tmp_path}/inc"])
    assert report.kernels[0].registers == 80


def test_a_compiler_beside_an_unmarked_project_is_dropped(tmp_path):
    write(tmp_path, {"tools/g++": "#!/bin/sh\nexit 1\n"}).chmod(0o755)
    files = {"k.cu": SCALE, "warpgauge.toml": 'flags = ["-ccbin=../tools/g++"]'}
    assert len(analyze(write(tmp_path / "src", files)).compilations[0].dropped_flags) == 1


def test_libraries_in_the_current_folder_are_not_loaded(tmp_path, monkeypatch):
    write(tmp_path, {"libc.so.6": "not a library, and fatal to any program that picks it up"})
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("LD_LIBRARY_PATH", "/usr/local/cuda/lib64:")
    answer = run([find_nvcc(), "--dryrun", "-E", "-x", "cu", os.devnull], Job())
    assert (answer.status, "libc.so.6" in answer.stderr) == (0, False)


def test_the_includer_that_instantiates_is_preferred(tmp_path):
    macro = "#define INSTANCE(N) \\\n  template __global__ void ring<N>(float*, int)\n"
    files = {"ring.cuh": "template <int N>\n" + ring(cells="N") + macro, ".git/HEAD": ""}
    files |= {f"user{number}.cu": '#include "ring.cuh"\n' for number in range(4)}
    files["instances/72.cu"] = '#include "../ring.cuh"\nINSTANCE(72);\n'
    assert [kernel.name for kernel in analyze(write(tmp_path, files)).kernels] == ["ring<72>"]


def test_a_flag_that_breaks_the_system_headers_is_one_error(tmp_path):
    report = analyze(write(tmp_path, {"k.cu": SCALE}), flags=["-Dint=)"])
    assert len(messages(report, "compile-error")) == 1
