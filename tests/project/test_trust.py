import contextlib
import os
import platform
import re
import shutil
import subprocess

import pytest
from hypothesis import given

from programs import SCALE, TOO_WIDE, figures, plain_nvcc, write
from projects import SIZED, analyze, database
from strategies import mutated
from warpgauge import WarpgaugeError
from warpgauge.project import trust
from warpgauge.project.flags import clang
from warpgauge.toolchain import options

FLAGS = "-I a -DX=1,Y -Xcompiler '-O2 -fPIC' -gencode arch=compute_90,code=sm_90"
FLAGS += " -Xptxas=-v,-O1 -isystem=b -Werror x"


@pytest.mark.quick
@given(mutated(FLAGS))
def test_no_flag_that_reaches_a_shell_holds_its_syntax(text):
    with contextlib.suppress(WarpgaugeError):
        words = options.split_words(text)
        for parsed in (options.parse(words, "/a"), options.parse(clang.for_nvcc(words), "/a")):
            for option in trust.allowed(parsed, ("/a",))[0]:
                is_inert = option.name in (
                    "D",
                    "U",
                    "I",
                    "isystem",
                    "include",
                    "iquote",
                    "idirafter",
                    "imacros",
                )
                assert is_inert or not re.search(r"[\s$`;&|<>()'\\]", str(option))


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


def test_a_compiler_beside_an_unmarked_project_is_dropped(tmp_path):
    write(tmp_path, {"tools/g++": "#!/bin/sh\nexit 1\n"}).chmod(0o755)
    files = {"k.cu": SCALE, "warpgauge.toml": 'flags = ["-ccbin=../tools/g++"]'}
    assert len(analyze(write(tmp_path / "src", files)).compilations[0].dropped_flags) == 1


def built_with(folder, flags, source):
    commands = database(folder, f"nvcc -forward-unknown-to-host-compiler -arch=sm_90 {flags} -c k.cu")
    return write(folder, {"k.cu": source, "compile_commands.json": commands})


@pytest.mark.parametrize(
    "flags",
    [
        "-Xcompiler=-fno-gnu-unique,-ftrivial-auto-var-init=zero,--param,ssp-buffer-size=4 --coverage",
        "-fno-delete-null-pointer-checks -gdwarf-4 -Wa,--noexecstack --param=max-unroll-times=2",
        "-Xptxas=--warn-on-spills,-m64,-no-bb-merge,--split-compile=1 -use-local-env",
    ],
)
def test_a_harmless_flag_leaves_a_launch_error_an_error(tmp_path, flags):
    report = analyze(path := built_with(tmp_path, flags, TOO_WIDE))
    assert figures(report) == plain_nvcc(path, "-forward-unknown-to-host-compiler", *flags.split())
    assert report.kernels[0].accuracy == "exact"
    assert [(each.code, each.severity) for each in report.diagnostics] == [("launch-will-fail", "error")]


@pytest.mark.parametrize(
    ("flags", "condition"),
    [
        ("-mbmi2", "defined(__BMI2__)"),
        ("-Xcompiler=-march=x86-64-v3", "defined(__AVX2__)"),
        ("-Xcompiler -Ofast", "defined(__FAST_MATH__)"),
        ("-fopenmp", "defined(_OPENMP)"),
        ("-Xcompiler=-fshort-wchar", "__SIZEOF_WCHAR_T__ == 2"),
        ("-funsigned-char", "defined(__CHAR_UNSIGNED__)"),
        ("-Xcompiler=-fno-threadsafe-statics", "!defined(__cpp_threadsafe_static_init)"),
        ("-Wp,-DWIDE", "defined(WIDE)"),
        ("-Xcompiler=-Xpreprocessor,-DWIDE", "defined(WIDE)"),
        ("-Xcompiler=-imacros,wide.h", "defined(WIDE)"),
    ],
)
def test_a_host_flag_that_device_code_sees_is_passed_on(tmp_path, monkeypatch, flags, condition):
    if "-m" in flags and platform.machine() != "x86_64":
        pytest.skip("a flag of x86")
    monkeypatch.chdir(tmp_path)
    write(tmp_path, {"wide.h": "#define WIDE\n"})
    source = f"#if {condition}\n#define CELLS 72\n#else\n#define CELLS 8\n#endif\n{SIZED}"
    report = analyze(path := built_with(tmp_path, flags, source))
    assert figures(report) == plain_nvcc(path, "-forward-unknown-to-host-compiler", *flags.split())
    assert (report.kernels[0].registers, report.kernels[0].accuracy) == (80, "exact")


@pytest.mark.quick
@pytest.mark.parametrize(
    "flags",
    [
        *("--sysroot /a", "-Xcompiler=-isysroot,/a", "-Xcompiler=-iwithprefix,a", "-Xcompiler=-specs=a"),
        *("-Xcompiler=-fplugin=a", "-Xcompiler=@a", "-Wp,-undef", "-Xcompiler=--define-macro=A"),
        *("-Xptxas=--options-file,a", "-Xptxas=-o=a", "-Xptxas=--apply-controls,a"),
    ],
)
def test_an_unsafe_flag_that_may_change_device_code_is_dropped_and_marked(flags):
    kept, dropped = trust.allowed(options.parse(flags.split(), "/a"), ("/a",))
    assert not kept and any(map(trust.may_change_device_code, dropped))


def test_no_flag_of_gcc_that_changes_a_macro_is_dropped_without_a_mark(tmp_path):
    def gcc(*words):
        return subprocess.run(["g++", *words], capture_output=True, text=True).stdout

    def macros(*flags):
        return set(gcc("-dM", "-E", "-x", "c++", os.devnull, *flags).splitlines())

    listed = "".join(gcc(f"--help={kind}") for kind in ("common", "c++", "optimizers"))
    names = set(re.findall(r"^  -f([\w+-]+)\s", listed, re.MULTILINE)) - {"help", "target-help", "version"}
    flags = [options.Option("Xcompiler", f"-f{no}{name}") for name in sorted(names) for no in ("", "no-")]
    unmarked = [o.value for o in trust.allowed(tuple(flags), ())[1] if not trust.may_change_device_code(o)]
    plain = macros()
    assert len(unmarked) > 500 and plain
    with contextlib.chdir(tmp_path):  # some flags write files
        assert [flag for flag in unmarked if macros(flag) not in (plain, set())] == []
