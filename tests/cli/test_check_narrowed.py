"""check on a header, and with --kernel."""

import json
import re

import pytest

from command_line import ARCH
from programs import SCALE, TOO_WIDE, ring, write

CAP = "__launch_bounds__(1024, 2)"
PROJECT = {
    "main.cu": '#include "own.cuh"\n#include "other.cuh"\n'
    + TOO_WIDE
    + "void go() { scale<<<1, 96>>>(0, 1); }\n",
    "own.cuh": SCALE,
    "other.cuh": ring("spills", attribute=CAP),
    "lone.cu": "namespace ns { __global__ void lone() {} }\n",
}
BASELINE = ("--baseline", "base.json")


@pytest.fixture(autouse=True)
def project(tmp_path):
    write(tmp_path, {**PROJECT, "warpgauge.toml": ""})


def seen(result):
    return (
        sorted(each["name"] for each in result["kernels"]),
        [each["kernel"] for each in result["launches"]],
        [each["code"] for each in result["diagnostics"]],
    )


def changes(result):
    return [
        (each["signature"].partition("(")[0], each["change"]) for each in result["baseline"]["differences"]
    ]


def test_a_header_gives_its_own_kernels_with_their_launches(run_json):
    assert seen(run_json("check", "own.cuh", *ARCH)) == (["scale"], ["scale"], [])
    assert seen(run_json("check", "other.cuh", *ARCH)) == (["spills"], [], ["register-spill"])


def test_a_header_against_its_includers_baseline(run, run_json, tmp_path):
    run("baseline", ".", "--output", "base.json", *ARCH)
    result = run_json("check", "own.cuh", *BASELINE)
    assert (changes(result), result["baseline"]["unchanged"]) == ([], 1)
    write(tmp_path, {"other.cuh": ring("renamed", attribute=CAP)})
    result = run_json("check", "other.cuh", *BASELINE, status=1)
    assert changes(result) == [("renamed", "regressed"), ("spills", "removed")]


def test_an_older_baseline_of_a_header_holds_the_includers_kernels_too(run, run_json, tmp_path):
    run("baseline", "main.cu", "--output", "base.json", *ARCH)
    baseline = json.loads((tmp_path / "base.json").read_text())
    baseline["files"] = {"other.cuh": baseline["files"]["main.cu"]}
    for record in baseline["files"]["other.cuh"]["sm_90"]["kernels"].values():
        if record.setdefault("defined_in", "main.cu") == "other.cuh":
            del record["defined_in"]
    (tmp_path / "base.json").write_text(json.dumps(baseline))
    result = run_json("check", "other.cuh", *BASELINE)
    assert (changes(result), result["baseline"]["unchanged"]) == ([], 1)


def test_a_pattern_narrows_figures_findings_and_the_status(run, run_json):
    assert seen(run_json("check", ".", "--kernel", "s*", *ARCH)) == (
        ["scale", "spills"],
        ["scale"],
        ["register-spill"],
    )
    result = run_json("check", ".", "--kernel", "ring", "--kernel", "lone", *ARCH, status=1)
    assert seen(result) == (["ns::lone", "ring"], ["ring"], ["launch-will-fail"])
    for form in ("text", "sarif", "github", "markdown"):
        printed = run("check", ".", "--kernel", "spills", "--format", form, *ARCH).stdout
        assert (
            "spills" in printed and "cannot launch with" not in printed and not re.search(r"\blone", printed)
        )


def test_an_instance_has_its_own_findings_though_another_is_worse(run_json, tmp_path):
    text = "template <int N>\n" + ring(cells="N", attribute=CAP)
    text += "".join(f"template __global__ void ring<{n}>(float*, int);\n" for n in (4, 40, 60))
    path = write(tmp_path, {"t.cu": text})
    (finding,) = run_json("check", path, "--kernel", "ring<40>", *ARCH)["diagnostics"]
    assert finding["message"].startswith("`ring<40>`") and "more of its" not in str(finding["details"])
    assert run_json("check", path, "--kernel", "ring<4>", *ARCH)["diagnostics"] == []


def test_a_pattern_that_matches_nothing_is_never_green(run, tmp_path):
    assert "'scael'" in run("check", ".", "--kernel", "scale", "--kernel", "scael", *ARCH, status=2).stderr
    run("check", "own.cuh", "--kernel", "ring", *ARCH, status=2)
    for shard in ("1/2", "2/2"):
        run("check", ".", "--kernel", "lone", "--shard", shard, *ARCH)
        run("check", ".", "--kernel", "none", "--shard", shard, *ARCH, status=2)
    write(tmp_path, {"lone.cu": "__global__ void lone() { oops; }\n"})
    assert "oops" in run("check", ".", "--kernel", "lone", *ARCH, status=1).stdout


def test_a_pattern_narrows_the_comparison(run, run_json, tmp_path):
    run("baseline", ".", "--output", "base.json", *ARCH)
    write(tmp_path, {"other.cuh": ring("worse", attribute=CAP)})
    assert changes(run_json("check", ".", "--kernel", "scale", *BASELINE)) == []
    assert changes(run_json("check", ".", "--kernel", "s*", *BASELINE)) == [("spills", "removed")]
    assert changes(run_json("check", ".", "--kernel", "worse", *BASELINE, status=1)) == [
        ("worse", "regressed")
    ]


def test_the_table_gives_the_largest_block(run):
    heading, row = run("check", "main.cu", "--kernel", "ring", *ARCH, status=1).stdout.splitlines()[2:4]
    assert row[: heading.index("Max block") + len("Max block")].endswith(" 768")
