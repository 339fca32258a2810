"""Runs the scripts of the action, the hooks and the release, as GitHub and pre-commit would."""

import os
import re
import runpy
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

import forking
from programs import SCALE, write
from warpgauge import __version__

ROOT = Path(__file__).parents[1]
TOO_WIDE = "__global__ void wide() {}\nvoid host() { wide<<<1, 2048>>>(); }\n"


def read(name):
    return yaml.safe_load((ROOT / name).read_text())


def bash(script, cwd, **variables):
    path = os.pathsep.join([os.path.dirname(sys.executable), os.environ["PATH"]])
    command = ["bash", "--noprofile", "--norc", "-eo", "pipefail", "-c", script]
    environment = {**os.environ, "PATH": path, **variables}
    return subprocess.run(command, cwd=cwd, env=environment, capture_output=True, text=True)


@pytest.fixture
def action(tmp_path):
    """As its second use in a job, when warpgauge is there. The editors' tests run the same installer."""
    home = tmp_path / "runner/warpgauge"
    digest = runpy.run_path(str(ROOT / "clients/private_server.py"))["digest"](ROOT.resolve())
    program = f'#!/bin/sh\nexec "{forking.python()}" -m warpgauge "$@"\n'
    write(home, {"installed": digest, "env/bin/warpgauge": program})
    (home / "env/bin/warpgauge").chmod(0o755)
    manifest = read("action.yml")
    [step] = manifest["runs"]["steps"]
    assert "${{" not in step["run"]

    def use(**given):
        inputs = {name: entry.get("default", "") for name, entry in manifest["inputs"].items()} | given

        def filled(text):
            return re.sub(r"\$\{\{ inputs\.(\S+) \}\}", lambda match: inputs[match[1]], text)

        return bash(
            step["run"],
            tmp_path / "project" / filled(step["working-directory"]),
            GITHUB_ACTION_PATH=str(ROOT),
            GITHUB_STEP_SUMMARY=str(tmp_path / "summary.md"),
            RUNNER_TEMP=str(home.parent),
            **{name: filled(value) for name, value in step["env"].items()},
        )

    return use


def test_the_action_annotates_summarises_and_fails(action, tmp_path):
    write(tmp_path / "project", {"$(touch ran) a/k.cu": SCALE, "wide.cu": TOO_WIDE})
    done = action(paths="'$(touch ran) a'\n", arch='"RTX 4090"', args="-- -DUNUSED=1")
    assert done.returncode == 0, done.stderr
    assert "scale" in (tmp_path / "summary.md").read_text()
    assert not (tmp_path / "project/ran").exists()

    done = action(arch="sm_90")
    assert done.returncode == 1 and "::error file=wide.cu,line=2" in done.stdout
    assert action(arch="sm_90", shard="1/2").returncode == 0


@pytest.mark.parametrize(
    ("inputs", "said"),
    [({"paths": "'open"}, "input 'paths'"), ({"baseline": "no file"}, "no file"), ({"against": "v0"}, "git")],
)
def test_the_action_names_an_input_that_it_cannot_use(action, tmp_path, inputs, said):
    write(tmp_path / "project", {"k.cu": SCALE})
    done = action(**inputs)
    assert done.returncode == 2 and done.stdout.startswith("::error") and said in done.stdout


def test_the_hooks_pass_and_fail(run, tmp_path):
    files = {"k.cu": SCALE, "plain.cuh": "int plain();\n", "wide.cu": TOO_WIDE}
    write(tmp_path, files)
    changed, whole = read(".pre-commit-hooks.yaml")
    assert all(re.search(hook["files"], name) for hook in (changed, whole) for name in files)
    run(*shlex.split(changed["entry"])[1:], "k.cu", "plain.cuh")
    assert "wide.cu:2:" in run(*shlex.split(whole["entry"])[1:], *whole["args"], status=1).stdout


@pytest.mark.quick
def test_only_the_tag_of_the_version_is_released():
    jobs = read(".github/workflows/release.yml")["jobs"]
    [step] = [step for step in jobs["build"]["steps"] if step.get("id") == "version"]
    assert bash(step["run"], ROOT, GITHUB_REF_NAME=f"v{__version__}").returncode == 0
    refused = bash(step["run"], ROOT, GITHUB_REF_NAME=f"v{__version__}1")
    assert refused.returncode == 1 and refused.stdout.startswith("::error::")
    needs = {name: job.get("needs") for name, job in jobs.items()}
    assert needs == {
        "build": None,
        "test": "build",
        "pypi": "test",
        "marketplace": "test",
        "open-vsx": "test",
    }
