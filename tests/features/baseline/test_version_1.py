"""data/version_1 holds a project that passes under warpgauge 0.1.0, with the baseline which that wrote."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest

from programs import TOO_WIDE, ring, write
from projects import database

PROJECT = Path(__file__).parents[2] / "data" / "version_1"
CHECK = ("check", "src", "--baseline", "baseline.json")
RING = "src/ring.cu"


def git(folder, *words):
    identity = "-c", "user.name=a", "-c", "user.email=a@example.invalid"
    subprocess.run(["git", *identity, *words], cwd=folder, check=True, capture_output=True)


def commit(folder):
    git(folder, "add", "-A")
    git(folder, "commit", "-m", "change")


def edit(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


@pytest.fixture
def project(tmp_path):
    return shutil.copytree(PROJECT, tmp_path / "project")


def settle(project, history):
    """Makes the files as they are those from which the baseline was written."""
    for path in project.rglob("*"):
        os.utime(path, (1e9, 1e9))
    if history != "times":
        git(project, "init")
        commit(project)


def checkout(project, history):
    if history != "shallow":
        return project
    write(project, {"README": ""})
    commit(project)
    git(project.parent, "clone", "--depth=1", project.as_uri(), "clone")
    return project.parent / "clone"


def misread(project):
    """Gives the baseline the record of a release that saw other launches or flags."""
    edit(project / "baseline.json", '"block": 128, "occupancy": 0.5625', '"block": 576, "occupancy": 1.0')


HISTORIES = pytest.mark.parametrize("history", ["times", "git", "shallow"])


@HISTORIES
def test_unchanged_code_passes_whatever_is_found_now(run_json, project, history):
    commands = database(".", "nvcc -x cu -O3 -c src/k.cpp", file="src/k.cpp")
    write(
        project,
        {
            "src/k.cpp": TOO_WIDE + ring("more", attribute="__maxnreg__(24)"),
            "compile_commands.json": commands,
        },
    )
    edit(project / "warpgauge.toml", "max_spill_bytes", "max_spills")
    settle(project, history)
    result = run_json(*CHECK, cwd=checkout(project, history))
    assert sum("renew" in note for note in result["notes"]) == 1
    found = {(Path(each["path"]).name, each["code"], each["severity"]) for each in result["diagnostics"]}
    assert {("k.cpp", "launch-will-fail", "warning"), ("warpgauge.toml", "bad-setting", "warning")} <= found
    assert {each["change"] for each in result["baseline"]["differences"]} == {"added"}


@HISTORIES
@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("CELLS 48", "CELLS 72"),
        ("void ring", "void __maxnreg__(24) ring"),
        ("1, 128", "1, 32"),
        ("128", "2048"),
    ],
    ids=["occupancy", "spill", "block", "launch"],
)
def test_a_real_regression_fails(run, project, history, old, new):
    settle(project, history)
    edit(project / RING, old, new)
    run("check", RING, *CHECK[2:], cwd=checkout(project, history), status=1)


@pytest.mark.parametrize("history", ["times", "git"])
def test_under_flags_that_were_not_read_only_an_edit_fails(run, project, history):
    edit(project / "warpgauge.toml", '"-O3"', '"-DCELLS=100", "-Xcompiler=-mavx"')
    settle(project, history)
    assert "passed: 1 kernel" in run("check", RING, *CHECK[2:], cwd=project).stdout
    edit(project / RING, "0.5f", "0.25f")
    run("check", RING, *CHECK[2:], cwd=project, status=1)


def test_history_excuses_launches_but_not_typed_flags_or_an_old_excess(run, project):
    misread(project)
    settle(project, "git")
    run("check", RING, *CHECK[2:], cwd=project)
    run("check", RING, *CHECK[2:], "--", "-DCELLS=72", cwd=project, status=1)
    edit(project / "warpgauge.toml", "96", "32")
    edit(project / "baseline.json", "1.0", "1.00")
    commit(project)
    run("check", RING, *CHECK[2:], cwd=project, status=1)


def test_settings_that_are_broken_later_fail(run, project):
    settle(project, "times")
    edit(project / "warpgauge.toml", "max_spill_bytes", "max_spills")
    run("check", RING, *CHECK[2:], cwd=project, status=2)


def test_an_architecture_that_was_missed_is_compared_as_recorded(run_json, project):
    edit(project / "warpgauge.toml", 'arch = "sm_90"\nflags = ["-O3"]', 'flags = ["-arch=sm_80"]')
    assert run_json("check", RING, *CHECK[2:], cwd=project)["baseline"]["unchanged"] == 1


def test_recording_one_file_migrates_it_and_keeps_the_others_whole(run, project):
    before = json.loads((project / "baseline.json").read_text())["files"]
    assert "still apply to 3 files" in run("baseline", RING, "-o", "baseline.json", cwd=project).stdout
    after = json.loads((project / "baseline.json").read_text())
    assert (after["warpgauge_baseline"], after["files"].pop(RING)["sm_90"]["flags"]) == (2, ["-O3"])
    assert after["files"] == {file: each for file, each in before.items() if file != RING}
    assert "renew" not in run("check", RING, *CHECK[2:], cwd=project).stdout
    assert "renew" in run("check", "src/in_memory.cu", *CHECK[2:], cwd=project).stdout
