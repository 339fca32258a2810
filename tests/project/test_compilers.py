"""The nvcc and the host compiler that a build names."""

import os
import shutil
from pathlib import Path

import pytest

from programs import SCALE, write
from projects import analyze, database
from warpgauge.base.cache import Cache
from warpgauge.base.jobs import Job
from warpgauge.toolchain.discovery import find_nvcc, find_toolchain


def kernel_of(root, command, **settings):
    commands = database(root, f"{command} -arch=sm_90 -c k.cu")
    [kernel] = analyze(write(root, {"k.cu": SCALE, "compile_commands.json": commands}), **settings).kernels
    return kernel


def wrapper(root, name, program):
    """A program that leaves the file `ran` in `root`."""
    write(root, {name: f'#!/bin/sh\ntouch {root}/ran\nexec {program} "$@"\n'}).chmod(0o755)


@pytest.mark.parametrize("spelling", ["{root}/.pixi/bin/nvcc", ".pixi/bin/nvcc", "ccache ./.pixi/bin/nvcc"])
def test_an_nvcc_in_the_project_is_named_and_runs_only_when_trusted(tmp_path, spelling):
    wrapper(tmp_path, ".pixi/bin/nvcc", find_nvcc())
    command = spelling.format(root=tmp_path)
    kernel = kernel_of(tmp_path, command)
    assert kernel.accuracy == "approximate" and ".pixi/bin/nvcc" in kernel.caveat
    assert kernel_of(tmp_path, command, nvcc=find_nvcc()).accuracy == "exact"
    assert not (tmp_path / "ran").exists()
    assert kernel_of(tmp_path, command, trusted=True).accuracy == "exact"
    assert (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    "program", ["/no/cuda-12.4/bin/nvcc", "../gone/nvcc", "nvcc-9.9", "bin/nvcc_wrapper"]
)
@pytest.mark.parametrize("trusted", [False, True])
def test_an_nvcc_that_cannot_be_used_is_named(tmp_path, program, trusted):
    kernel = kernel_of(tmp_path, program, trusted=trusted)
    assert kernel.accuracy == "approximate" and program in kernel.caveat


def test_the_machines_nvcc_under_another_name_is_not_marked(tmp_path):
    real = Path(find_toolchain("", Job(), Cache()).binaries[-1][0])
    (tmp_path / "cuda").symlink_to(real.parents[1])
    for program in ("cuda/bin/nvcc", os.path.relpath(find_nvcc(), tmp_path)):
        assert kernel_of(tmp_path, program).accuracy == "exact"


def test_a_copy_of_the_machines_toolkit_is_not_marked(tmp_path, monkeypatch):
    home = Path(find_toolchain("", Job(), Cache()).binaries[-1][0]).parents[1]
    monkeypatch.setenv("CUDA_HOME", str(home))
    write(tmp_path, {".venv/bin/ptxas": "another version"})
    shutil.copy(home / "bin/nvcc", tmp_path / ".venv/bin")
    (tmp_path / ".venv/nvvm").symlink_to(home / "nvvm")
    assert kernel_of(tmp_path, ".venv/bin/nvcc").accuracy == "approximate"
    shutil.copy(home / "bin/ptxas", tmp_path / ".venv/bin")
    assert kernel_of(tmp_path, ".venv/bin/nvcc").accuracy == "exact"


def test_a_dropped_host_compiler_is_named_unless_it_makes_no_difference(tmp_path):
    wrapper(tmp_path, "tools/g++", shutil.which("g++"))
    for ccbin in ("tools/g++", "g++-3"):
        kernel = kernel_of(tmp_path, f"nvcc -ccbin {ccbin}")
        assert kernel.accuracy == "approximate" and ccbin in kernel.caveat
    assert kernel_of(tmp_path, "nvcc -ccbin tools/g++", flags=["-ccbin=g++"]).accuracy == "exact"
    (tmp_path / "c++").symlink_to(shutil.which("g++"))
    assert kernel_of(tmp_path, "nvcc -ccbin ./c++").accuracy == "exact"
    assert not (tmp_path / "ran").exists()
