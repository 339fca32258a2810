"""Writes projects with a setup.py, and asks both the reader and the real build about them."""

import json
import os
import subprocess
import textwrap
from dataclasses import replace
from functools import cache
from pathlib import Path

from warpgauge.project.builds.machine import machine_for
from warpgauge.project.builds.setup_py import reader
from warpgauge.project.builds.surroundings import Surroundings

from warpgauge.settings import Settings

TORCH = Path(__file__).parents[4] / ".tools/torch"
IMPORTS = """\
import glob, os, re, subprocess, sys, torch; from pathlib import Path; from setuptools import setup
from torch.utils.cpp_extension import BuildExtension, CUDAExtension, CppExtension, CUDA_HOME
flags, macros, folders, sources, more, Builder = [], [], [], ["src/k.cu"], [], BuildExtension
"""
SETUP = """
setup(name="p", packages=[], cmdclass={"build_ext": Builder}, ext_modules=[CUDAExtension("p._C", sources,
      define_macros=macros, include_dirs=folders, extra_compile_args={"cxx": ["-O1"], "nvcc": flags}), *more])
"""
FIRST_LINE = IMPORTS.count("\n") + 1


@cache
def machine():
    return replace(machine_for(Settings()), gpu_arch="sm_90")


def write_project(folder, body, files=None):
    """`body` changes the lists of a script that builds src/k.cu."""
    texts = {"src/k.cu": "", "src/sub/b.cu": "", "src/host.cpp": "", "VERSION": "1.2.3\n"}
    texts |= {"setup.py": IMPORTS + textwrap.dedent(body).strip("\n") + SETUP, **(files or {})}
    for name, text in texts.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text, newline="")
    return folder


def read(folder, file="src/k.cu"):
    return reader.read(
        f"{folder}/setup.py", os.path.realpath(folder / file), Surroundings(str(folder), machine())
    )


def texts(command):
    return [word.text for word in command.words]


def real_commands(jobs):
    """For each (folder, options), the commands by source. None where the build fails."""
    cuda = machine().cuda_home, machine().cuda_version.rpartition(".")[0]
    done = subprocess.run(
        [TORCH / "bin/python", "-P", Path(__file__).with_name("real_build.py"), *cuda],
        input=json.dumps([(str(folder), options) for folder, options in jobs]),
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    builds = zip(jobs, map(json.loads, done.stdout.splitlines()), strict=True)
    return [
        commands
        and {os.path.realpath(folder / next(filter(is_source, each))): comparable(each) for each in commands}
        for (folder, _), commands in builds
    ]


def is_source(word):
    return word.endswith(".cu")


def comparable(words):
    """Without the compiler, the files that are read and written, and the quotes for nvcc's shell."""
    kept, rest = [], iter(words[1:])
    for word in rest:
        if word in ("-o", "-MF"):
            next(rest)
        elif word not in ("-MD", "-c") and not is_source(word):
            kept.append(word.replace("'-fPIC'", "-fPIC"))
    return kept
