"""How far what is not known reaches."""

import pytest

from makefiles import COMPILE, arguments, project, reading

pytestmark = pytest.mark.quick

IF = "ifeq ($(shell ./probe),yes)\n"


@pytest.mark.parametrize(
    ("script", "reach"),
    [
        ("F = $(shell ./probe)", ["all"]),
        ("G := $(shell ./probe)\n$(shell mkdir -p out)", []),
        ("F = -L$(shell ./probe) -t $(shell ./probe) $(addprefix -l,$(shell ./probe))", []),
        ('F = -DV=\\"$(shell ./probe)\\"', [{"V"}]),
        ("F = -I$(shell ./probe)/include", ["includes"]),
        ("F = -isystem $(shell ./probe)", ["includes"]),
        ("F = $(patsubst %,-I%,$(shell ./probe))", ["includes"]),
        ("F = -O3\n" + IF + "F += -DA -lm -Xcompiler -Wall\nendif", [{"A"}]),
        ("F := -G\n" + IF + "F := $(F) -DA\nelse\nF += -DB\nendif", [{"A", "B"}]),
        (IF + "override F = -g\nendif\nF = -w\nF = -G", ["all"]),
        ("F = -g\n" + IF + "F = -G\nendif", ["all"]),
        (IF + "X = 1\nendif\nifdef X\nF = -G\nendif", ["all"]),
        (IF + "F = -g\nendif\nF ?= -G", ["all"]),
        (IF + "F = -G\nendif\nF = -O3", []),
        (IF + "other.o: F += -G\nendif", []),
        (IF + "k.o: F += -G\nendif", ["all"]),
        ("F = $(if $(shell ./probe),-lm,-DA)", [{"A"}]),
        ("F = $(filter-out -g,-G $(if $(shell ./probe),-DA))", [{"A"}]),
        ("F_a = -G\nF = $(F_$(shell ./probe))", ["all"]),
        ("$(eval $(shell ./probe))", ["all"]),
        ("include generated.mk", ["all"]),
        ("$(shell ./probe > c.mk)\n-include c.mk", ["all"]),
        ("F = $(guile (flags))", ["all"]),
        ("$(error no)", ["all"]),
        ("F = $(shell no-such-program --flags)", []),
        ("F = $(shell python3 -c \"import no; print('-I' + no.get_include())\")", ["includes"]),
    ],
)
def test_reach(tmp_path, script, reach):
    [command] = reading(project(tmp_path, script + COMPILE)).commands
    assert [u.macros or ("includes" if u.is_include_path else "all") for u in command.unknowns] == reach


def test_the_unknown_is_named_and_half_a_flag_is_left_out(tmp_path):
    [command] = reading(
        project(tmp_path, "\nF = -G -arch=sm_$(shell ./probe) -I$(A)\nA != ./a" + COMPILE)
    ).commands
    assert arguments(command) == ["-G", "-c", "k.cu", "-o", "k.o"]
    first = command.unknowns[0]
    assert (first.location.line, first.what) == (2, "takes flags from `$(shell ./probe)`")


@pytest.mark.parametrize(
    "script",
    [
        IF + "all:\n\tnvcc -G k.cu\nelse\nall:\n\tnvcc -O3 k.cu\nendif",
        "all:\n" + IF + "\tnvcc -G k.cu\nelse\n\tnvcc -O3 k.cu\nendif",
        "all:\n\tif ! ./probe; then nvcc -G k.cu; else nvcc -O3 k.cu; fi",
        "all:\n" + IF + "\tnvcc -O3 k.cu\nendif",
        "all:\n\t. ./env.sh; nvcc -O3 $$MORE k.cu",
        "export F = -O3 $(shell ./probe)\nall:\n\t$(MAKE) -f b.mk",
    ],
)
def test_the_likeliest_command_comes_first_and_is_marked(tmp_path, script):
    command = reading(project(tmp_path, {"Makefile": script, "b.mk": COMPILE})).commands[0]
    assert arguments(command)[0] == "-O3"
    assert [each.macros for each in command.unknowns] == [None]


def test_sources_that_a_program_lists_still_get_the_pattern_rule(tmp_path):
    [command] = reading(project(tmp_path, "all: $(shell ./probe)\n%.o: %.cu\n\tnvcc -G $<")).commands
    assert (arguments(command), command.unknowns) == (["-G", "k.cu"], ())


def test_a_command_that_may_only_be_echoed_keeps_its_flags(tmp_path):
    script = IF + 'else\nEXEC ?= @echo "[@]"\nendif\nall:\n\t$(EXEC) nvcc -G k.cu'
    [command] = reading(project(tmp_path, script)).commands
    assert (arguments(command), command.unknowns) == (["-G", "k.cu"], ())


def test_nothing_runs_and_nothing_is_written(tmp_path):
    reading(project(tmp_path, "$(shell touch a)\n$(file >b,x)\nX != echo > c\nall:\n\t+touch d"))
    assert sorted(each.name for each in tmp_path.iterdir()) == ["Makefile", "k.cu"]


@pytest.mark.parametrize(
    ("script", "is_marked"),
    [
        ("all:\n\tpython any.py", True),
        ("all:\nbench:\n\tpython any.py", False),
        ("all:\ngpu:\n\tpython named.py", True),
        ("all:\ngpu:\n\tsh any.sh", True),
        ("all:\nrecord:\n\tsh other.sh", False),
    ],
)
def test_a_script_that_make_runs_may_be_the_build(tmp_path, script, is_marked):
    helpers = {
        "any.py": "run(['nvcc', file])",
        "named.py": "run(['nvcc', 'k.cu'])",
        "any.sh": "nvcc *.cu",
        "other.sh": "nvcc other.cu",
    }
    assert bool(reading(project(tmp_path, {"Makefile": script, **helpers})).obstacle) == is_marked
