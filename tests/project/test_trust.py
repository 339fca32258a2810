import contextlib
import re
import shutil

import pytest
from hypothesis import given

from programs import SCALE, write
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
                is_inert = option.name in ("D", "U", "I", "isystem", "include", "iquote", "idirafter")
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
