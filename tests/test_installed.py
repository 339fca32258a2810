"""The product as users get it: installed outside the checkout."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from editor import message
from programs import SCALE, write

ROOT = Path(__file__).parents[1]


def run(*command, **keywords):
    return subprocess.run(command, check=True, capture_output=True, **keywords).stdout


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_check_and_server_run(tmp_path, source):
    copy, site, pip = tmp_path / "copy", tmp_path / "site", (sys.executable, "-m", "pip")
    for name in ("server", "docs/findings"):
        shutil.copytree(ROOT / name, copy / name, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, copy)
    if source == "wheel":
        run(*pip, "wheel", "--no-deps", "--wheel-dir", tmp_path, copy)
        [requirement] = tmp_path.glob("*.whl")
    else:
        git = ("git", "-C", copy, "-c", "user.name=test", "-c", "user.email=test@example.invalid")
        for words in (["init"], ["add", "."], ["commit", "-m", "all"]):
            run(*git, *words)
        requirement = f"git+{copy.as_uri()}"
    run(*pip, "install", "--no-deps", "--target", site, requirement)
    # Run from `site`, Python finds the installed package before the checkout's.
    assert run(sys.executable, "-c", "import warpgauge; print(warpgauge.__file__)", cwd=site).startswith(
        bytes(site)
    )
    assert (site / "warpgauge/toolchain/fast/waiting.c").exists()
    assert (site / "warpgauge/findings/regression.md").exists()
    warpgauge, path = (sys.executable, "-m", "warpgauge"), write(tmp_path, {"k.cu": SCALE})
    assert (
        json.loads(run(*warpgauge, "check", path, "--format=json", cwd=site))["kernels"][0]["name"] == "scale"
    )
    talk = message(id=1, method="initialize", params={"capabilities": {}}) + message(id=2, method="shutdown")
    assert b"inlayHintProvider" in run(*warpgauge, "server", input=talk + message(method="exit"), cwd=site)
