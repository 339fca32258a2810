"""tune and sass on a name that fits several kernels."""

import os
import pty
import shlex
import subprocess
import sys

import pytest

from command_line import ARCH, warpgauge
from programs import write

OVERLOADS = """\
__global__ void scale(float* p, const float* by) { *p *= *by; }
__global__ void scale(double* p, unsigned n) { *p *= n; }
template <int N> __global__ void scale(int* p) { *p *= N; }
template __global__ void scale<3>(int*);
#define PAIR __global__ void fill(char* p) { *p = 1; } __global__ void fill(short* p) { *p = 2; }
PAIR
"""


@pytest.fixture
def file(tmp_path):
    return write(tmp_path, {"k.cu": OVERLOADS})


@pytest.mark.parametrize("command", ["tune", "sass"])
def test_the_choices_are_listed(file, command):
    done = warpgauge(command, file, "--kernel", "scale", *ARCH)
    assert done.returncode == 2 and done.stderr.splitlines()[1:] == [
        "  scale:1  scale(float*, float const*)  in k.cu:1",
        "  scale:2  scale(double*, unsigned int)  in k.cu:2",
        "  scale:3  scale<3>(int*)  in k.cu:3",
    ]


@pytest.mark.parametrize(
    ("name", "line"),
    [
        ("scale:2", 2),
        ("3", 3),
        ("scale(const float *, float*)", None),
        ("scale:4", None),
        ("scale(int*)", 3),
        ("scale(float* __restrict__, const float *)", 1),
        ("scale(double*, unsigned)", 2),
        ("__global__ void scale(double* const p, const unsigned n)", 2),
        ("scale(float *p, const float *by)", 1),
        ("scale(double*, unsigned char)", None),
    ],
)
def test_a_line_or_a_signature_chooses(run, run_json, file, name, line):
    if line:
        assert run_json("tune", file, "--kernel", name, *ARCH)["line"] == line
    else:
        assert "there is no kernel" in run("tune", file, "--kernel", name, *ARCH, status=2).stderr


def test_kernels_of_one_line_are_offered_by_signature(run, file):
    offered = run("sass", file, "--kernel", "fill", *ARCH, status=2).stderr.splitlines()[1:]
    names = sorted(shlex.split(each)[0] for each in offered)
    listings = [run("sass", file, "--kernel", each, *ARCH).stdout for each in names]
    assert ["STG.E.U8" in listings[0], "STG.E.U16" in listings[1]] == [True, True]


def test_a_terminal_is_asked(file):
    keyboard, terminal = pty.openpty()
    os.write(keyboard, b"7\n2\n")
    command = [sys.executable, "-m", "warpgauge", "sass", file, "--kernel", "scale", *ARCH]
    done = subprocess.run(command, stdin=terminal, stderr=terminal, stdout=subprocess.PIPE, text=True)
    assert done.returncode == 0 and "DMUL" in done.stdout and "Which" not in done.stdout
    os.close(keyboard)
    os.close(terminal)
