"""The doctor's commands, in environments laid out as each installer lays them out."""

import json
import os
import shlex
import sys

import pytest

from programs import write
from warpgauge.features.installation import Installation, system_command

pytestmark = pytest.mark.quick

METADATA = """\
Name: warpgauge
Version: 1.2.3
Requires-Dist: nvidia-cuda-nvdisasm>=13.5
Requires-Dist: cmake>=3.24; extra == 'cmake'
Requires-Dist: numpy; extra == 'gpu'
Requires-Dist: pycuda>=2025.1; extra == 'gpu'
Requires-Dist: cuda-toolkit[nvcc]==13.0.2; extra == 'toolkit'
"""
GIT = {"url": "file:///clone", "vcs_info": {"vcs": "git", "commit_id": "abc", "requested_revision": "v1"}}
FROM_GIT, TOOLKIT = "'warpgauge[toolkit] @ git+file:///clone@v1'", "'cuda-toolkit[nvcc]==13.0.2'"
RECEIPT = '[tool]\nrequirements = [{ name = "warpgauge" }, { name = "triton", specifier = "==3.6" }]\n'


@pytest.fixture
def installed(tmp_path, monkeypatch):
    def install(folder, files=(), installer="pip", origin=GIT):
        prefix = tmp_path / folder
        package = {"METADATA": METADATA, "INSTALLER": installer, "direct_url.json": json.dumps(origin)}
        write(prefix, {f"site/warpgauge-1.2.3.dist-info/{name}": text for name, text in package.items()})
        if files:
            write(prefix, files)
        monkeypatch.setattr(sys, "prefix", str(prefix))
        monkeypatch.setattr(sys, "executable", "/my env/python")
        monkeypatch.setattr(sys, "path", [str(prefix / "site")])
        return Installation()

    return install


@pytest.mark.parametrize(
    ("folder", "files", "installer", "command"),
    [
        ("env", {}, "pip", f"'/my env/python' -m pip install {TOOLKIT}"),
        ("env", {}, "uv", f"uv pip install --python '/my env/python' {TOOLKIT}"),
        ("pipx/venvs/warpgauge", {"pipx_metadata.json": ""}, "pip", f"pipx inject warpgauge {TOOLKIT}"),
        ("pipx/0f3a", {"pipx_metadata.json": ""}, "pip", f"pipx run --spec {FROM_GIT} warpgauge doctor"),
        (
            "tools/warpgauge",
            {"uv-receipt.toml": RECEIPT},
            "uv",
            f"uv tool install --with=triton==3.6 {FROM_GIT}",
        ),
        ("uv/archive-v0/Xy", {}, "uv", f"uvx --from {FROM_GIT} warpgauge doctor"),
    ],
)
def test_each_installer_gets_its_own_command(installed, folder, files, installer, command):
    assert installed(folder, files, installer).adding_extra("toolkit") == command


def test_a_uv_tool_keeps_its_extras_and_those_of_earlier_commands(installed):
    others = {f"site/{name}-1.dist-info/METADATA": f"Name: {name}\n" for name in ("cuda_toolkit", "numpy")}
    installation = installed("tool", {"uv-receipt.toml": "", **others}, "uv", origin=None)
    assert shlex.split(installation.adding_extra("cmake"))[-1] == "warpgauge[cmake,toolkit]==1.2.3"
    assert shlex.split(installation.adding_extra("gpu"))[-1] == "warpgauge[cmake,gpu,toolkit]==1.2.3"


def test_a_package_that_came_from_git_is_never_asked_for_by_name(installed):
    receipt = RECEIPT.replace('specifier = "==3.6"', 'git = "file:///fork"')
    assert installed("tool", {"uv-receipt.toml": receipt}, "uv").adding_extra("cmake").startswith("uv pip ")


def test_a_lost_dependency_comes_back_in_the_version_that_is_required(installed):
    assert (
        installed("env").adding_dependency("nvidia-cuda-nvdisasm").endswith(" 'nvidia-cuda-nvdisasm>=13.5'")
    )


@pytest.mark.parametrize(
    ("manager", "user", "command"),
    [
        ("apt-get", 1000, "sudo apt-get update && sudo apt-get install g++"),
        ("dnf", 0, "dnf install gcc-c++"),
        ("pacman", 1000, "sudo pacman -S --needed gcc"),
        ("unknown", 0, None),
    ],
)
def test_the_systems_own_manager_installs_the_host_compiler(tmp_path, monkeypatch, manager, user, command):
    (tmp_path / manager).touch(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setattr(os, "geteuid", lambda: user)
    assert system_command("g++") == command
