import pytest

from programs import SCALE, write
from projects import analyze
from warpgauge.model import Snapshot
from warpgauge.project.flags.resolve import flags_for
from warpgauge.project.project import Project

CLANGD = {".clangd": "CompileFlags:\n  Add: [-xcuda, -std=c++17]\n", "compile_flags.txt": "-DA\n"}


def unread(folder, files, **options):
    path = str(write(folder, {"src/k.cu": SCALE, ".git/HEAD": "", **files}))
    return [each.subject for each in flags_for(Project(Snapshot(path, options=options)), path).caveats]


@pytest.mark.quick
@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("BUILD.bazel", 'cuda_library(name = "k", srcs = ["src/k.cu"])\n'),
        ("src/rules.mk", "%.o: %.cu\n"),
        ("build.sh", "nvcc -maxrregcount=32 src/k.cu\n"),
        ("scripts/all.sh", "for name in k j; do nvcc src/$name.cu; done\n"),
        ("compile", '#!/bin/sh\nnvcc -O3 "$1"\n'),
        ("run.py", 'run(["nvcc", f"src/{name}.cu"])\n'),
        ("justfile", "build:\n  nvcc src/*.cu\n"),
        ("build.ninja", "rule cu\n  command = nvcc $$F $in\nbuild k.o: cu src/k.cu\n"),
        (".vscode/tasks.json", '{"command": "nvcc -O3 ${file}"}'),
        ("xmake.lua", 'add_files("src/*.cu")\n'),
        ("build.rs", "cc::Build::new().cuda(true);\n"),
    ],
)
def test_a_script_keeps_the_mark_despite_what_is_not_the_build(tmp_path, monkeypatch, name, text):
    monkeypatch.setenv("NVCC_APPEND_FLAGS", "-DB")
    assert unread(tmp_path, {name: text, **CLANGD}, flags=["-ccbin=g++"]) == [name]
    assert unread(tmp_path, {"warpgauge.toml": "flags = []"}) == []


@pytest.mark.quick
@pytest.mark.parametrize(
    "text",
    [
        "k.o: src/k.cu\n\tnvcc -c $<\n",
        "T = k\n${T}: src/${T}.cu\n\tnvcc -o $@ $<\n",
        "SOURCES = $(shell find src -type f)\nall:\n\tnvcc -O3 \\\n\t$(SOURCES)\n",
    ],
)
def test_a_makefile_leaves_a_mark_only_where_it_is_not_asked(tmp_path, text):
    assert unread(tmp_path, {"Makefile": text}) == []
    assert unread(tmp_path, {}, build_scripts=False) == ["Makefile"]


@pytest.mark.quick
@pytest.mark.parametrize(
    "files",
    [
        CLANGD,
        {"README.md": "nvcc src/k.cu"},
        {"build.sh": "nvcc $FLAGS other.cu\n# nvcc src/k.cu\n"},
        {"env.sh": 'which nvcc || echo "$PATH"\nnvcc --version > $LOG\nNVCC=$HOME/nvcc\n'},
        {"format.sh": "clang-format -i src/*.cu\n"},
        {"Makefile": "docs:\n\tsphinx-build $(OPTIONS)\n"},
    ],
)
def test_without_a_build_there_is_no_mark(tmp_path, files):
    assert unread(tmp_path, files) == []


def test_every_architecture_has_the_marks_of_the_first(tmp_path):
    files = {"k.cuh": SCALE, "k.cu": '#if 0\n#include "k.cuh"\n#endif\n', "build.sh": "nvcc k.cu", **CLANGD}
    first, second = analyze(write(tmp_path, files), ["sm_90", "sm_80"]).kernels
    assert len(first.caveats) == 2 and second.caveats == first.caveats
