import pytest

from builds_asked import KERNEL, MAKEFILE, contents, flags_of, words_of
from warpgauge.model import CaveatKind


@pytest.mark.parametrize(
    ("makefile", "expected"),
    [
        ("a:\n\t@nvcc `echo -DA=1` $$(echo -DB) \\\n\t  k.cu > log 2>&1", ["-DA=1", "-DB"]),
        ("export V = 3\na:\n\tPATH=$$PATH:/x nvcc -DV=$$V k.cu", ["-DV=3"]),
        ("export NVCC_APPEND_FLAGS = -DLATE\na:\n\tnvcc k.cu", ["-DLATE"]),
        ('a:\n\tfor f in *.cu; do echo "nvcc; $$f" && nvcc -DF=$${f%.cu} -c $$f || exit 1; done', ["-DF=k"]),
        ("a:\n\tmkdir -p o && cd o && nvcc '-DS=\"a; b\"' ../k.cu", ['-DS="a; b"']),
        ("a:\n\tnvcc -M -DDEPENDS k.cu\n\techo nvcc -DSAID k.cu\n\tccache nvcc -DREAL k.cu", ["-DREAL"]),
        ("a: missing b\nb:\n\tnvcc -DAFTER_ERROR k.cu", ["-DAFTER_ERROR"]),
        ("help:\n\t@echo make k\nk:\n\tnvcc -DOWN_GOAL k.cu", ["-DOWN_GOAL"]),
        ("a:\n\tnvcc -DA=$(shell __nvcc_device_query) k.cu", ["-DA=90"]),
        (
            "a:\n\tnvcc -DA=$(shell nvidia-smi --query-gpu=compute_cap --format=csv | tail -n+2) k.cu",
            ["-DA=9.0"],
        ),
    ],
)
def test_the_command_is_what_the_shell_would_run(ask, project, makefile, expected):
    ask({"Makefile": makefile + "\n"}, path="k.cu")
    assert words_of(project / "k.cu") == expected
    assert not flags_of(project / "k.cu").caveats


@pytest.mark.parametrize(
    "call", ["$(MAKE) --no-print-directory -C sub", "cd sub && make", "$(MAKE) -s -C sub"]
)
def test_nested_makes_get_their_folder_and_variables(ask, project, call):
    inner = "MAKEFLAGS += --no-print-directory\nGIVEN = no\na:\n\tnvcc -Iinc -D$(TOP) -D$(GIVEN) s.cu\n"
    ask(
        {
            "Makefile": f"export TOP = T\na:\n\t{call}\n\tnvcc -Itop k.cu\n",
            "sub/Makefile": inner,
            "sub/s.cu": KERNEL,
        },
        "GIVEN=G",
    )
    assert words_of(project / "sub/s.cu") == [f"-I{project}/sub/inc", "-DT", "-DG"]
    assert words_of(project / "k.cu") == [f"-I{project}/top"]


def test_a_target_that_is_up_to_date_counts(ask, project):
    assert ask({"Makefile": MAKEFILE, "app": ""}).files == (str(project / "k.cu"),)


def test_recipes_are_not_run(ask, tmp_path):
    (outside := tmp_path / "outside").mkdir()
    assert ask({"Makefile": f"a:\n\ttouch {outside}/a; nvcc k.cu > {outside}/b && touch {outside}/c\n"}).files
    assert not contents(outside)


def test_a_changed_or_new_include_marks_the_figures(ask, project):
    ask({"Makefile": "include flags.mk\n-include local.mk\n" + MAKEFILE, "flags.mk": "CELLS = 8\n"})

    def marks():
        return [(caveat.kind, caveat.subject) for caveat in flags_of(project / "k.cu").caveats]

    (project / "flags.mk").write_text("CELLS = 9\n")
    assert marks() == [(CaveatKind.CHANGED_SCRIPT, "flags.mk")]
    (project / "flags.mk").write_text("CELLS = 8\n")
    assert marks() == []
    (project / "local.mk").write_text("")
    assert marks() == [(CaveatKind.CHANGED_SCRIPT, "local.mk")]
