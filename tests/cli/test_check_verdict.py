"""A check that could not do what it was asked to never passes."""

import json

import pytest

from programs import SCALE, TOO_WIDE, ring, write
from projects import database
from reports import said
from warpgauge.cli.main import main
from warpgauge.engine.analyzer import Analyzer
from warpgauge.engine.facts import registry

BUDGET = '[[budgets]]\nkernel = "*"\nmax_registers = 64\n'


def is_successful(output):
    return json.loads(output)["runs"][0]["invocations"][0]["executionSuccessful"]


@pytest.mark.quick
@pytest.mark.parametrize(
    ("settings", "status"),
    [
        (BUDGET, 0),
        ("achr = 'sm_90'\n" + BUDGET, 2),
        ("max_file_mbs = 1\n", 0),
        ("[sweep]\nkernel = 'k'\n", 2),
        (BUDGET + "[[budgets\n", 2),
        (BUDGET.encode("utf-16"), 2),
        (BUDGET.replace("max_registers", "max_register"), 2),
        (BUDGET.replace("budgets", "budget"), 2),
        (BUDGET.replace("budgets", "limits"), 2),
        (BUDGET.replace("budgets", "tool.warpgauge.budgets"), 2),
        (BUDGET.replace("[[budgets]]", "[budgets]"), 2),
        (BUDGET.replace("[[budgets]]", ""), 2),
        (BUDGET.replace("64", "'64'"), 2),
        (BUDGET + "arch = 'sm90x'\n", 2),
        ("severity = { bad-setting = 'off' }\n" + BUDGET.replace("64", "-1"), 2),
    ],
)
def test_settings(run, tmp_path, settings, status):
    write(tmp_path, {"k.cu": SCALE, "warpgauge.toml": settings})
    done = run("check", "k.cu", "--format=sarif", status=status)
    assert (is_successful(done.stdout), "warpgauge.toml:" in done.stderr) == (status == 0, status == 2)


@pytest.mark.parametrize("make", [lambda path: path.mkdir(), lambda path: path.symlink_to("absent")])
@pytest.mark.parametrize("name", ["src/k.cu", "src/plain.h"])
def test_settings_that_are_no_file_fail_even_without_kernels(run, tmp_path, make, name):
    write(tmp_path, {name: "int x;\n"})
    make(tmp_path / "warpgauge.toml")
    assert run("check", name, "--format=github", status=2).stdout.startswith("::error file=warpgauge.toml")
    assert "warpgauge.toml" in run("baseline", name, "-o", "base.json", status=2).stderr


def test_a_budget_on_the_command_line(run, tmp_path):
    write(tmp_path, {"k.cu": SCALE})
    assert "H1000" in run("check", "k.cu", "--set", "budgets=[{kernel='*', arch='H1000'}]", status=2).stderr


@pytest.mark.parametrize("where", ["stage", "file"])
def test_a_bug_costs_one_file_and_fails_the_run(tmp_path, monkeypatch, capfd, where):
    write(tmp_path, {"a.cu": SCALE, "b.cu": ring()})
    owner, name = (registry, "ptxas_remarks") if where == "stage" else (Analyzer, "analyze")
    real = getattr(owner, name)

    def broken(*given, **keywords):
        path = given[0].unit.path if where == "stage" else given[1].path
        return {}["oops"] if path.endswith("a.cu") else real(*given, **keywords)

    monkeypatch.setattr(owner, name, broken)
    monkeypatch.setattr("signal.signal", lambda *_: None)
    monkeypatch.chdir(tmp_path)
    assert main(["check", ".", "--jobs=1", "--format=json"]) == 2
    result = json.loads(capfd.readouterr().out)
    [finding] = result["diagnostics"]
    assert (finding["code"], "KeyError('oops')" in said(finding)) == ("not-checked", True)
    assert result["kernels"][-1]["name"] == "ring"
    assert main(["check", ".", "--jobs=1", "--format=sarif", "--set", "severity={not-checked='off'}"]) == 2
    output = capfd.readouterr()
    assert not is_successful(output.out) and "a.cu:1" in output.err
    assert (
        main(["baseline", ".", "--jobs=1", "-o", "base.json"]) == 2 and not (tmp_path / "base.json").exists()
    )


def test_a_file_without_figures_is_an_error_on_github_even_when_silenced(run, tmp_path):
    write(tmp_path, {"k.cu": "__global__ void k() { x; } // warpgauge: ignore"})
    assert run("check", "k.cu", "--format=github", status=1).stdout.startswith("::error file=k.cu")
    assert run("check", "absent.cu", "--format=github", status=2).stdout.startswith("::error ")


@pytest.mark.parametrize(("language", "status"), [("-x cu", 1), ("--x=cu", 1), ("", 0), ("-x c++", 0)])
def test_a_folder_includes_what_the_build_compiles_as_cuda(run, tmp_path, language, status):
    commands = database(tmp_path, f"nvcc -arch=sm_90 {language} -c src/k.cpp", file="src/k.cpp")
    write(tmp_path, {"src/k.cpp": TOO_WIDE, "src/b.cu": "", "compile_commands.json": commands})
    run("check", "src", status=status)
    run("baseline", "src", "-o", "base.json")
    assert ("k.cpp" in (tmp_path / "base.json").read_text()) == bool(status)
