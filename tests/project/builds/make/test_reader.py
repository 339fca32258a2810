"""Builds that are read exactly, compared with the real make."""

import time

import pytest

from makefiles import COMPILE, arguments, project, reading, real_commands

pytestmark = pytest.mark.quick

VARIABLES = [
    "F := -DA\noverride F += $(none)\nF = -DB",
    "A = 1\nB := $(A)\nC = $(A)\nA = 2\nF = -DB=$(B) -DC=$C -DD=${A}",
    "F ?= -DA # note\nifeq ($(F),-DA)\nF += -DB\nendif\nCC ?= clang\nF += -D$(CC)",
    "override F = -DA\nF = -DB\nF += -DC\noverride F += -DD",
    "F != echo -DA; echo -DB\nF += -DC\\#d \\\n   -DE",
    'X =\nifneq ($(X), "")\nF = -DA\nelse ifdef X\nF = -DB\nelse\nF = -DC\nendif',
    "ifeq 'a' \"a\"\n  ifndef Q\n\tF = -DA\n  endif\nelse\ndefine Z\nendif\nendef\nendif",
    "define a\nF += -gencode arch=compute_$(1),code=sm_$1\nendef\n$(foreach s,75 90,$(eval $(call a,$s)))",
    "rev = $(if $1,$(call rev,$(wordlist 2,9,$1)) $(firstword $1))\nF = $(addprefix -D,$(call rev,a b c))",
    "F = -DA\nundefine F\nF ?= -D$(origin F)$(flavor CC)$(origin PATH)$(words $(MAKEFILE_LIST))",
    "F = -I$(abspath a/../b) -I$(CURDIR) -I$(realpath .) -D$(wildcard *.cu) -I$(dir $(MAKEFILE_LIST))",
    "F = -DA\nall: k.o\nall: F += -DB\nk.o: F += -DC\n%.o: F += -DD\nall: private G = -DE\nF += $(G)",
    "all: k.o\nk.o: F := -DA\nk.o: F += $(G)\nG = -DG\nk.o: G ?= -DH",
    "all: k.o\n%.o: F = -DA\nk%: F = -DB\n%: F = -DC",
    'F = -DS=\\"a\\ b\\" \'-DT=$$x\' -Xcompiler "-O2 -g" -DU=`echo u` -DV=$$(echo v) -D$(@F)$(<D)',
    "a = F\n$(a)_x = -DA\n$(a) = $($(a)_x:-D%=-U%) $(F_x:A=B)",
    "other:\n\tfalse\n.DEFAULT_GOAL := k.o\n-include none.mk k.d\nF = -DA",
    "SHELL := /bin/bash\nF = -D$(shell [ a == a ] && echo A)$(shell [[ 2 -gt 1 ]] && echo B)",
]
BUILDS = [
    {"Makefile": "all: k.o\n%.o: %.c\n\tfalse\n%.o: %.cu\n\t@nvcc -D$* -c $<"},
    {"Makefile": "all: k.o\n%.o: %.cu\n\tnvcc -DA $<\n%.o: %.cu\n\t-nvcc -DB $<"},
    {"Makefile": ".SUFFIXES: .cu\nall: k.o\n.cu.o:\n\tnvcc -DA -c $<"},
    {"Makefile": "CC = true\nall: k\n%.o: %.cu\n\tnvcc -DA -c $<"},
    {"Makefile": "O = o/k.o\nall: $(O)\n$(O): o/%.o: %.cu | o\n\tnvcc -D$* $^\no: ; true"},
    {
        "Makefile": "app: k.cu a.cu\napp: b.h a.cu\n\ttrue && nvcc -O3 $^ \\\n\t  -o $@; true",
        "a.cu": "",
        "b.h": "",
    },
    {"Makefile": "a:: ; nvcc -DA k.cu # note\na:: k.cu\n\tnvcc -DB $<"},
    {"Makefile": ".SECONDEXPANSION:\napp_S = k.cu\napp: $$($$@_S)\n\tnvcc $^"},
    {"Makefile": ".ONESHELL:\nall:\n\tX=-DA\n\tnvcc $$X k.cu"},
    {"Makefile": ".RECIPEPREFIX = >\nall:\n>nvcc k.cu"},
    {"Makefile": "define run\n@true\nnvcc $1 k.cu\nendef\nall:\n\t$(eval X = -DA)\n\t$(call run,$(X))"},
    {"Makefile": "define rule\n$1.o: $1.cu\n\tnvcc $$(F) $$<\nendef\n$(eval $(call rule,k))\nF = -DA"},
    {"Makefile": "all:\n\tfor f in *.cu; do\\\n\t nvcc $$f -o $${f%.cu}.o || exit 1;\\\n\tdone"},
    {"Makefile": "all:\n\tif [ -f no ]; then nvcc -DA k.cu; else env X=1 nvcc -DB k.cu; fi"},
    {"Makefile": "include mk/*.mk" + COMPILE, "mk/a.mk": "F += -I$(dir $(lastword $(MAKEFILE_LIST)))"},
    {"Makefile": "all:\n\t$(MAKE) -C b", "b/Makefile": "VPATH = ..\nall: k.o\n%.o: %.cu\n\tnvcc $<"},
    {"Makefile": "all:\n\t$(MAKE) -j 4 -f b.mk k.o F='-DA -DB'", "b.mk": "F = -DC\nno: ; false" + COMPILE},
]
BELOW = "A ?= -Da\nB = -Db\nC ?= -Dc\nF = $A $B $C $D" + COMPILE
NESTED = [
    "export A = -DA\nexport B = -DB\nC = -DC\nall:\n\t$(MAKE) -C src",
    "export\nA = -DA\nC = -DC\nunexport C\nall:\n\tcd src && $(MAKE) B=-DB",
    "all:\n\t@for d in src; do (cd $$d; D=-DD make) || exit 1; done",
    "export B = -DB\n.PHONY: src\nall: src\nsrc:\n\t$(MAKE) -e --no-print-directory --directory=$@",
    "all:\n\t$(MAKE) inner B=-DB\ninner: export D = -DD\ninner:\n\tmake -C src",
    "vpath %.cu src\nall: o/k.o\no/%.o: %.cu\n\tnvcc $<",
    "S := $(shell find . -name '*.cu')\nall: $(S:%=o/%.o)\no/%.cu.o: %.cu\n\tnvcc $< -o $@",
]


def assert_same(root, file="k.cu", options=()):
    commands = reading(root, file).commands
    assert commands and all((each.unknowns, each.needed_options) == ((), options) for each in commands)
    assert [(each.directory, arguments(each)) for each in commands] == real_commands(
        root, *options, file=file
    )


@pytest.mark.parametrize("files", [each + COMPILE for each in VARIABLES] + BUILDS)
def test_commands_are_those_of_make(tmp_path, files):
    assert_same(project(tmp_path, files))


@pytest.mark.parametrize("top", NESTED)
def test_a_file_in_another_folder(tmp_path, top):
    assert_same(project(tmp_path, {"Makefile": top, "src/Makefile": BELOW}, "src/k.cu"), "src/k.cu")


def test_a_cpp_file_counts_only_when_compiled_as_cuda(tmp_path):
    script = "CXX = nvcc\nk.o: CXXFLAGS = -x cu\nall: k.o h.o\n"
    assert_same(project(tmp_path, {"Makefile": script, "h.cpp": ""}, "k.cpp"), "k.cpp")
    assert not reading(tmp_path, "h.cpp").commands


def test_the_environment_is_read(tmp_path, monkeypatch):
    monkeypatch.setenv("A", "-DA")
    monkeypatch.setenv("B", "-DB")
    assert_same(project(tmp_path, BELOW))
    assert "-DA" in arguments(reading(tmp_path).commands[0])


@pytest.mark.parametrize(
    ("script", "options"),
    [
        ("all: ; true\ndebug: F += -G\ndebug: k.o\ngpu: k.o" + COMPILE, ("gpu",)),
        ("all: ; true\nifeq ($(MAKECMDGOALS),gpu)\nF = -DA\nendif\ngpu: k.o" + COMPILE, ("gpu",)),
        ("GPU = 0\nifeq ($(GPU), 1)\nF = -DGPU\nO = k.o\nendif\nall: $(O)" + COMPILE, ("GPU=1",)),
        (
            "ifdef CUDA\nifeq ($(KIND),new)\nO = k.o\nendif\nendif\nall: $(O)" + COMPILE,
            ("CUDA=1", "KIND=new"),
        ),
        ("%: %.cu\n\tnvcc -DA $< -o $@", ("k",)),
        ("NAME = a\nall:\n\tnvcc $(NAME).cu", ("NAME=k",)),
    ],
)
def test_what_the_file_needs_is_named(tmp_path, script, options):
    assert_same(project(tmp_path, {"Makefile": script, "k.cu": "int main() {}"}), options=options)


def test_an_option_that_leads_to_a_nearer_makefile(tmp_path):
    top = "export A = -DA\nall:\nifdef USE_CUDA\n\t$(MAKE) -C src\nendif"
    project(tmp_path, {"Makefile": top, "src/Makefile": BELOW}, "src/k.cu")
    assert_same(tmp_path, "src/k.cu", ("USE_CUDA=1",))


def test_a_required_choice_takes_this_gpu_and_is_marked(tmp_path):
    script = (
        "ifeq ($(GPU),A)\nF = -arch=sm_80\nelse ifeq ($(GPU),H)\nF = -arch=sm_90\nelse\n$(error no)\nendif"
    )
    [command] = reading(project(tmp_path, script + COMPILE)).commands
    assert command.needed_options == ("GPU=H",)
    assert [each.what for each in command.unknowns] == ["leaves `GPU` to be chosen"]


def test_each_word_leads_to_its_line(tmp_path):
    project(tmp_path, {"Makefile": "F = -O3 \\\n  -DA\ninclude b.mk" + COMPILE, "b.mk": "\nF += $(strip -G)"})
    places = {w.text: (w.origin.path, w.origin.line) for w in reading(tmp_path).commands[0].words if w.origin}
    top, other = str(tmp_path / "Makefile"), str(tmp_path / "b.mk")
    assert [places[each] for each in ("-O3", "-DA", "-G", "-c")] == [(top, 1), (top, 2), (other, 2), (top, 5)]


def test_line_ends_and_the_name_of_the_folder_change_nothing(tmp_path):
    script = "\ufeffF = -I$(CURDIR)/a \\\n -I$(shell pwd) -I$(abspath b)" + COMPILE
    root = project(tmp_path / "é (a b), #1", script.replace("\n", "\r\n"))
    assert arguments(reading(root).commands[0])[:4] == [f"-I{root}/a", f"-I{root}", f"-I{root}/b", "-c"]


def test_an_edit_is_seen(tmp_path):
    project(tmp_path, "-include local.mk" + COMPILE)
    assert arguments(reading(tmp_path).commands[0])[0] == "-c"
    (tmp_path / "local.mk").write_text("F = -G")
    assert arguments(reading(tmp_path).commands[0])[0] == "-G"


@pytest.mark.parametrize(
    "script",
    [
        "all:\n\tmkdir -p build\n\tcd build && cmake -DCMAKE_CUDA_COMPILER=nvcc ..\n\t$(MAKE) -C build",
        "all: a.o\n%.o: %.cu\n\tnvcc -c $<",
    ],
)
def test_a_build_without_the_file_says_nothing(tmp_path, script):
    found = reading(project(tmp_path, {"Makefile": script, "a.cu": ""}))
    assert (found.commands, found.obstacle) == ((), None)


@pytest.mark.parametrize(
    "script",
    [
        "F = $(F) x" + COMPILE,
        "F := xx\n" + "F := $(F) $(F)\n" * 40 + COMPILE,
        "L = 0 1 2 3 4 5 6 7 8 9\nF := " + "$(foreach a,$L," * 9 + ")" * 9 + COMPILE,
        "include Makefile" + COMPILE,
        "all:\n\t$(MAKE) all",
        "all:\n\twhile true; do nvcc k.cu; done",
        "all:\n\t./compile k.cu",
    ],
)
def test_what_cannot_be_followed_is_an_obstacle(tmp_path, script):
    started = time.process_time()
    found = reading(project(tmp_path, script))
    assert found.obstacle and not found.commands
    assert time.process_time() - started < 3
