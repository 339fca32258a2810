import os
import time

import pytest
from warpgauge.project.configured import record_of

from builds_asked import KERNEL, MAKEFILE, contents, flags_of, words_of
from programs import PROGRAMS, write
from projects import analyze, build_with
from warpgauge.features.configure import read_only
from warpgauge.model import CaveatKind, FlagOrigin


def test_a_probe_that_writes_succeeds_in_the_copy(ask, project):
    write(project, {"Makefile": "CELLS := $(shell echo 7 > probe && echo >> k.cu && cat probe)\n" + MAKEFILE})
    before = contents(project)
    assert ask({}).kept_out == (str(project / "k.cu"), str(project / "probe"))
    assert contents(project) == before
    assert "-DCELLS=7" in words_of(project / "k.cu")


@pytest.mark.parametrize("has_landlock", {False, read_only.is_available()})
def test_a_write_by_full_path_is_refused_and_marked_or_named(ask, project, monkeypatch, has_landlock):
    monkeypatch.setattr(read_only, "is_available", lambda: has_landlock)
    attempt = ask({"Makefile": f"X := $(shell touch {project}/stray)\n" + MAKEFILE})
    marks = [caveat.kind for caveat in flags_of(project / "k.cu").caveats]
    expected = (False, (), [CaveatKind.HINDERED_BUILD]) if has_landlock else (True, (f"{project}/stray",), [])
    assert ((project / "stray").exists(), attempt.written, marks) == expected


def test_nothing_and_a_failed_part_leave_the_earlier_result(ask, project):
    makefile = "a:\n\tnvcc -D$(V) k.cu\n\t$(if $(PART),,nvcc b.cu)\nb: missing\n$(if $(STOP),$(error no))\n"
    assert ask({"Makefile": makefile, "b.cu": KERNEL}, "V=GOOD").is_stored
    assert ask({}, "STOP=1").earlier_stays
    assert ask({}, "V=BAD", "PART=1", "a", "b").earlier_stays
    assert words_of(project / "k.cu") == ["-DGOOD"]
    assert ask({}, "V=NEW", "PART=1").is_stored
    assert words_of(project / "k.cu") == ["-DNEW"]


def test_a_build_that_hangs_is_stopped(ask):
    started = time.monotonic()
    assert (
        "stopped after 1 s" in ask({"Makefile": "X := $(shell sleep 100)\n" + MAKEFILE}, timeout_s=1).failure
    )
    assert time.monotonic() - started < 50


def test_a_source_file_leads_to_the_build_that_lists_it(ask, project):
    attempt = ask({"Makefile": MAKEFILE, "dev/Makefile": MAKEFILE, "dev/k.cu": KERNEL}, path="dev/k.cu")
    assert attempt.script.path == str(project / "dev/Makefile")


def test_its_rank_among_the_sources(ask, project):
    ask({"Makefile": MAKEFILE, "warpgauge.toml": "flags = ['-DOWN']"})
    assert flags_of(project / "k.cu").origins == (FlagOrigin.CONFIGURED, FlagOrigin.SETTINGS_FILE)
    assert words_of(project / "k.cu", build_scripts=False) == ["-DOWN"]
    build_with(project, "", "other.cu")
    assert FlagOrigin.CONFIGURED in flags_of(project / "k.cu").origins
    build_with(project, "")
    assert FlagOrigin.DATABASE in flags_of(project / "k.cu").origins


def test_a_damaged_record_counts_as_none(ask, project):
    ask({"Makefile": MAKEFILE})
    os.truncate(record_of(str(project)), 50)
    assert FlagOrigin.CONFIGURED not in flags_of(project / "k.cu").origins
    assert ask({}).is_stored


def test_relocatable_code_is_linked_with_its_partners(ask, project):
    files = {name: (PROGRAMS / "rdc" / name).read_text() for name in ("kernel.cu", "material.cu")}
    ask({**files, "Makefile": "a:\n\tnvcc -arch=sm_90 -rdc=true kernel.cu material.cu\n"})
    assert [kernel.caveats for kernel in analyze(project / "kernel.cu").kernels] == [()]


def test_asking_again_can_repeat_the_options(ask, project):
    ask({"Makefile": MAKEFILE}, "CELLS=7")
    ask({"Makefile": MAKEFILE + "\n"}, repeats_arguments=True)
    assert "-DCELLS=7" in words_of(project / "k.cu")
    assert not flags_of(project / "k.cu").caveats


def test_asking_about_one_file_keeps_what_is_known_of_others(ask, project):
    files = {"Makefile": "help: ;\n%: %.cu\n\tnvcc -D$@ $<\n", "b.cu": KERNEL}
    ask(files, path="k.cu")
    ask({}, path="b.cu")
    assert [words_of(project / name) for name in ("k.cu", "b.cu")] == [["-Dk"], ["-Db"]]
