"""data/version_1 holds a project that passes under warpgauge 0.1.0, with the baseline which that wrote."""

import json
import shutil
from pathlib import Path

import pytest

from programs import TOO_WIDE, ring, write
from projects import database

PROJECT = Path(__file__).parents[2] / "data" / "version_1"
CHECK = ("check", "src", "--baseline", "baseline.json")
RING = "src/ring.cu"
CARVE_OUT = "cudaFuncSetAttribute(ring, cudaFuncAttributePreferredSharedMemoryCarveout, 0);"


def edit(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


@pytest.fixture
def project(tmp_path):
    return shutil.copytree(PROJECT, tmp_path / "project")


def test_unchanged_code_passes_whatever_is_found_now(run_json, project):
    commands = database(".", "nvcc -x cu -O3 -c src/k.cpp", file="src/k.cpp")
    write(
        project,
        {
            "src/k.cpp": TOO_WIDE + ring("more", attribute="__maxnreg__(24)"),
            "compile_commands.json": commands,
        },
    )
    result = run_json(*CHECK, cwd=project)
    assert sum("renew" in note for note in result["notes"]) == 1
    found = {(Path(each["path"]).name, each["code"], each["severity"]) for each in result["diagnostics"]}
    assert {(name, "launch-will-fail", "warning") for name in ("k.cpp", "host_header.cu")} <= found
    assert {each["change"] for each in result["baseline"]["differences"]} == {"added"}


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
def test_a_real_regression_fails(run, project, old, new):
    edit(project / RING, old, new)
    run("check", RING, *CHECK[2:], cwd=project, status=1)


@pytest.mark.parametrize(
    ("flag", "regression", "launch"),
    [
        ("-Xcompiler=-march=native", 1, 1),
        ("-Xcompiler=-fno-gnu-unique", 1, 0),
        ("-Xcompiler=-funsigned-bitfields", 0, 0),
    ],
)
def test_only_flags_that_were_dropped_then_excuse_anything(run, project, flag, regression, launch):
    edit(project / "warpgauge.toml", '"-O3"', f'"{flag}"')
    run("check", RING, *CHECK[2:], "--", "-DCELLS=72", cwd=project, status=regression)
    edit(project / RING, "128", "2048")
    run("check", RING, *CHECK[2:], cwd=project, status=launch)


def test_settings_that_cannot_be_understood_fail(run, project):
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


@pytest.mark.parametrize(
    ("host_code", "status"),
    [
        ("cudaDeviceProp d; cudaGetDeviceProperties(&d, 0); k<<<1, d.maxThreadsPerBlock * 2>>>();", 0),
        ("cudaDeviceProp d; cudaGetDeviceProperties(&d, 0); if (d.major > 6) k<<<1, 2048>>>();", 0),
        ("cudaFuncSetAttribute(k, cudaFuncAttributeMaxDynamicSharedMemorySize, 8); k<<<1, 1, 16>>>();", 0),
        ("cuLaunchKernel(0, 1, 1, 1, 2048, 1, 1, 0, 0, 0, 0);", 0),
        ("k<<<1, 1, 65536>>>();", 1),
        ("k<<<1, 2048>>>();", 1),
    ],
)
def test_a_failing_launch_counts_only_if_that_release_saw_it(run_json, project, host_code, status):
    write(
        project,
        {"src/new.cu": f"#include <cuda.h>\n__global__ void k() {{}}\nvoid run() {{ {host_code} }}\n"},
    )
    result = run_json(*CHECK, cwd=project, status=status)
    assert [each["code"] for each in result["diagnostics"] if "new.cu" in each["path"]] == [
        "launch-will-fail"
    ]


def test_a_carve_out_that_lowers_the_occupancy_is_no_regression(run_json, project):
    edit(project / RING, "1, 128", "1, 128, 4096")
    edit(project / RING, "void run(float* p) {", f"void run(float* p) {{ {CARVE_OUT}")
    (launch,) = run_json("check", RING, *CHECK[2:], cwd=project)["launches"]
    assert launch["occupancy"] < 0.5625
