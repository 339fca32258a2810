import os
import subprocess

import pytest

from builds_asked import KERNEL, contents, macros, marks, words_of
from programs import figures, plain_nvcc, write
from projects import analyze

GENERATOR = '#include <stdio.h>\nint main() { puts("#define CELLS 64"); }\n'
GPU_PROBE = """#include <cstdio>
int main() { cudaDeviceProp p; cudaGetDeviceProperties(&p, 0); printf("%d%d", p.major, p.minor); }
"""


@pytest.mark.parametrize(
    ("makefile", "expected"),
    [
        ("a:\n\t@nvcc `echo -DA=1` $$(echo -DB) \\\n\t  k.cu > log 2>&1", ["A=1", "B"]),
        ("export V = 3\na:\n\tPATH=$$PATH:/x nvcc -DV=$$V k.cu", ["V=3"]),
        ("export NVCC_APPEND_FLAGS = -DLATE\na:\n\tnvcc k.cu", ["LATE"]),
        ('a:\n\tfor f in *.cu; do echo "nvcc; $$f" && nvcc -DF=$${f%.cu} -c $$f || exit 1; done', ["F=k"]),
        ("SHELL = /bin/bash\na:\n\tfor n in {7..8}; do nvcc -DN=$$n -c k.cu; done", ["N=8"]),
        ("a:\n\tmkdir -p o && cd o && nvcc '-DS=\"a; b\"' ../k.cu", ['S="a; b"']),
        ("a:\n\tnvcc -M -DDEPENDS k.cu\n\techo nvcc -DSAID k.cu\n\tenv nvcc -DREAL k.cu", ["REAL"]),
        ("a:\n\t$(shell which nvcc) -DBY_PATH k.cu", ["BY_PATH"]),
        ("a:\n\t$(NO_TOOLKIT)/bin/nvcc -DUNSET k.cu", ["UNSET"]),
        ("a:\n\t/opt/nowhere/cuda/bin/nvcc -DELSEWHERE k.cu", ["ELSEWHERE"]),
        ("a: missing b\nb:\n\tnvcc -DAFTER_ERROR k.cu", ["AFTER_ERROR"]),
        ("a:\n\ttouch f\n\tif [ -f f ]; then nvcc -DYES k.cu; else nvcc -DNO k.cu; fi", ["YES"]),
        ("a:\n\techo -DIN_FILE > f\n\tnvcc --options-file f k.cu\n\trm f", ["IN_FILE"]),
        ("a:\n\techo 'nvcc -DSCRIPT k.cu' > s\n\tsh s", ["SCRIPT"]),
        ("a:\n\tnvcc -DFIRST --no-such-flag -c k.cu 2>/dev/null || nvcc -DSECOND -c k.cu", ["SECOND"]),
        ("a:\n\tnvcc -DWORKS=$(shell nvcc -arch=sm_1 -c k.cu || echo no) k.cu", ["WORKS=no"]),
        ("a:\n\techo x > p.c\n\tif cc -c p.c >> log 2>&1; then F=A; else F=B; fi; nvcc -D$$F k.cu", ["B"]),
        ("a:\n\techo 'int n;' > p.c\n\tcc -c p.c\n\tnvcc -DN=$$(nm p.o | wc -l) k.cu", ["N=1"]),
        ("help: ;\ndistance:\n\tnvcc -DNOT_DIST k.cu", ["NOT_DIST"]),
        ("a:\n\tnvcc -DA=$(shell __nvcc_device_query) k.cu", ["A=90"]),
        (
            "a:\n\tnvcc -DA=$(shell nvidia-smi --query-gpu=compute_cap --format=csv | tail -n+2) k.cu",
            ["A=9.0"],
        ),
        ("help:\n\t@echo make k\nk:\n\tnvcc -DOWN_GOAL k.cu", ["OWN_GOAL"]),
        ("help: ;\ndebug: F = -DD\nlib: F = -DL\ndebug lib: k.o\nk.o:\n\tnvcc $(F) -c k.cu", ["L"]),
        ("help: ;\nlib: k_4.o\nk_%.o: k.cu\n\tnvcc -DN=$* -c $<\n%.o: %.cu\n\tnvcc -c $<", ["N=4"]),
        ("GPU = 0\na:\nifeq ($(GPU), 1)\n\tnvcc -DON k.cu\nendif", ["ON"]),
        ("SRC = first.cu\na:\n\tnvcc -DCHOSEN $(SRC)", ["CHOSEN"]),
    ],
)
def test_the_command_is_what_make_would_run(ask, project, makefile, expected):
    write(project, {"Makefile": makefile + "\n", **({"first.cu": ""} if "first" in makefile else {})})
    before, flags = contents(project), ask({})
    assert (macros(flags), marks(flags)) == (expected, "")
    assert contents(project) == before


@pytest.mark.parametrize(
    ("makefile", "named"),
    [
        ("a: tool\n\tnvcc -DX k.cu\ntool:\n\tfalse", "make failed before this compile"),
        ("$(error set ARCH first)\na:\n\tnvcc -DX k.cu", "set ARCH first"),
        ("include sub/flags.mk\na:\n\tnvcc -DX k.cu", "sub/flags.mk, which is missing"),
        ("a:\n\t/opt/nowhere/cuda-9.1/bin/nvcc -DX k.cu", "cuda-9.1/bin/nvcc, which was not found"),
        ("a:\n\tnvcc k.cu -o p\n\t./p\n\tnvcc -DX k.cu -o p", "runs p, a CUDA program"),
        (
            "B = x\nifeq ($(B),cuda)\nF = k.cu\nendif\nifeq ($(B),gpu)\nF = k.cu\nendif\n"
            "a:\n\t$(if $(F),nvcc -DX $(F))",
            "B=",
        ),
    ],
)
def test_a_stand_in_is_named(ask, makefile, named):
    flags = ask({"Makefile": makefile + "\n"})
    assert macros(flags) == ["X"] and named in marks(flags)


def test_a_failure_marks_only_what_depends_on_it(ask):
    makefile = "all: a b\na:\n\tnvcc k.cu\nb: data\n\tnvcc b.cu\ndata:\n\tfalse\n"
    assert not marks(ask({"Makefile": makefile, "b.cu": KERNEL}))
    assert "data" in marks(ask({}, "b.cu"))


def test_no_goal_is_made_up(ask):
    flags = ask({"Makefile": "help: ;\n%.o: %.cu\n\tnvcc -DRULE -c $<\n"})
    assert not macros(flags) and "does not compile this file" in marks(flags)


@pytest.mark.parametrize("call", ["$(MAKE) --no-print-directory -C sub", "cd sub && make"])
def test_the_outer_makefile_hands_its_variables_down(ask, project, call):
    inner = "TOP ?= OWN\na:\n\tnvcc -Iinc -D$(TOP) -DP=$(shell nvcc -arch=sm_1 -c s.cu || echo real) s.cu\n"
    ask(
        {"Makefile": f"export TOP = T\na:\n\t{call}\n", "sub/Makefile": inner, "sub/s.cu": KERNEL}, "sub/s.cu"
    )
    assert words_of(project / "sub/s.cu") == [f"-I{project}/sub/inc", "-DT", "-DP=real"]


def test_a_flag_and_its_folder_may_be_one_word(ask, project):
    ask({"Makefile": 'a:\n\tnvcc "-I $(CURDIR)/inc" k.cu\n'})
    assert words_of(project / "k.cu") == [f"-I{project}/inc"]


def test_a_copy_that_is_compiled_stands_for_its_original(ask):
    assert macros(ask({"Makefile": "a:\n\tcp k.cu k_2d.cu\n\tnvcc -DCOPY k_2d.cu\n"})) == ["COPY"]


def test_a_target_that_is_up_to_date_counts(ask):
    assert macros(ask({"Makefile": "app:\n\tnvcc -DX k.cu -o app\n", "app": ""})) == ["X"]


def test_a_makefile_elsewhere_is_asked_if_it_names_the_file(ask, runs):
    files = {"cuda/Makefile": "a:\n\tnvcc -DX ../k.cu\n", "other/Makefile": "a:\n\tnvcc other.cu\n"}
    assert macros(ask(files)) == ["X"]
    assert [question.script.rpartition("prøject/")[2] for question in runs] == ["cuda/Makefile"]


def test_a_compiled_probe_finds_a_gpu(ask):
    makefile = "SM := $(shell nvcc -arch=native probe.cu -o probe && ./probe)\na:\n\tnvcc -DSM=$(SM) k.cu\n"
    flags = ask({"Makefile": makefile, "probe.cu": GPU_PROBE})
    assert (macros(flags), marks(flags)) == (["SM=90"], "") and "told of an sm_90" in flags.notes[-1]


@pytest.mark.parametrize(
    "files",
    [
        {"Makefile": "gen/config.h:\n\tmkdir gen; echo '#define CELLS 64' > $@"},
        {
            "Makefile": "gen/config.h: FORCE\n\tcp big.h $@\nFORCE:",
            "big.h": "#define CELLS 64",
            "gen/config.h": "",
        },
        {"Makefile": "gen/config.h:\n\tcp small.h $@", "small.h": "", "gen/config.h": "#define CELLS 64"},
        {"Makefile": "gen/config.h:\n\tmkdir -p gen; cc g.c -o g; ./g > $@", "g.c": GENERATOR},
    ],
    ids=["new", "replaced", "the user's own", "by a program"],
)
def test_a_header_is_as_the_build_leaves_it(project, files):
    rule = "k.o: k.cu gen/config.h\n\tnvcc -arch=sm_90 -Igen -c k.cu\n"
    write(project, {**files, "Makefile": rule + files["Makefile"], "k.cu": "#include <config.h>\n" + KERNEL})
    report = analyze(project / "k.cu")
    subprocess.run(["make", "gen/config.h"], cwd=project, check=True, capture_output=True)
    assert figures(report) == plain_nvcc(project / "k.cu", f"-I{project}/gen")
    assert [(kernel.registers, kernel.caveats) for kernel in report.kernels] == [(72, ())]


@pytest.mark.parametrize(
    ("recipe", "named"),
    [
        ("sed -i s/4/64/ k.cu; nvcc k.cu", "rewrites k.cu"),
        ("rm c.h; nvcc k.cu", "removes c.h"),
        ("echo > $$(echo $(CURDIR) | sed s,.*/copy,,)/c.h; nvcc k.cu", "from writing c.h"),
        ("python3 -c 'import socket; socket.socket()' || echo // > c.h; nvcc k.cu", "tried a download"),
        ("echo > c.h; nvcc k.cu; sleep 0.1; echo '#define CELLS 9' > c.h", "writes c.h after"),
    ],
)
def test_a_file_that_differs_from_the_one_compiled_is_marked(project, recipe, named):
    write(project, {"Makefile": f"a:\n\t{recipe}\n", "k.cu": '#include "c.h"\n' + KERNEL, "c.h": ""})
    assert named in analyze(project / "k.cu").kernels[0].caveat


@pytest.mark.parametrize(
    "link", ["ln -s sizes/config.h config.h", "ln -s sizes gen", "cp sizes/config.h config.h"]
)
def test_an_edit_behind_a_header_that_the_build_links_or_copies_shows(project, link):
    files = {
        "Makefile": f"a:\n\t{link}\n\tnvcc -I. -Igen -arch=sm_90 k.cu\n",
        "k.cu": "#include <config.h>\n" + KERNEL,
    }
    for cells, registers in ((64, 72), (96, 104)):
        write(project, {**files, "sizes/config.h": f"#define CELLS {cells}"})
        assert [(k.registers, k.caveats) for k in analyze(project / "k.cu").kernels] == [(registers, ())]


@pytest.mark.parametrize("rule", ["config.cfg: sizes.h FORCE", "config.h: sizes.h"])
def test_an_edit_of_a_template_shows(project, rule):
    name = rule.partition(":")[0]
    makefile = f"a: {name}\n\tnvcc -arch=sm_90 k.cu\n{rule}\n\tcp $< $@\nFORCE:\n"
    write(project, {"Makefile": makefile, "k.cu": f'#include "{name}"\n{KERNEL}', "sizes.h": "", name: ""})
    os.utime(project / "sizes.h", (1e9, 1e9))
    os.utime(project / name, (1.1e9, 1.1e9))
    assert analyze(project / "k.cu").kernels[0].registers < 72
    write(project, {"sizes.h": "#define CELLS 64"})
    assert analyze(project / "k.cu").kernels[0].registers == 72


def test_listed_flags_do_not_hide_that_the_build_gave_no_command(ask):
    assert "does not compile" in marks(
        ask({"Makefile": "help: ;\ninstall:\n\tnvcc -DX k.cu\n"}, flags=["-O3"])
    )


def test_a_makefile_of_chores_leaves_no_mark(ask):
    assert not marks(ask({"Makefile": "-include local.mk\ndocs:\n\tno-such-tool --cuda\n"}))
