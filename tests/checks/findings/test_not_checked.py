import shutil

import pytest

from programs import SCALE, write
from projects import analyze

LAUNCH = "#define LAUNCH(k, p) k<<<1, 2048>>>(p, 1)\n#define SCALE(p) LAUNCH(scale, p)\n"


@pytest.fixture
def not_gcc(tmp_path):
    """A host compiler that lacks GCC's dumps, as clang does."""
    refusal = 'case "$*" in *-fdump-tree*) echo "error: unknown argument" >&2; exit 1;; esac'
    path = write(tmp_path, {"bin/g++": f'#!/bin/sh\n{refusal}\nexec {shutil.which("g++")} "$@"\n'})
    path.chmod(0o755)
    return f"-ccbin={path}"


@pytest.mark.parametrize(
    ("host", "lines"),
    [
        ("void f(float* p) {\n scale<<<1, 2048>>>(p, 1);\n scale<<<1, 32>>>(p, 1);\n}\n", [6]),
        ("void f(float* p) {\n\n SCALE(p);\n}\n", [7]),
        ("// scale<<<1, 1>>>(p, 1);\n", []),
    ],
    ids=["written out", "through macros", "no launch"],
)
def test_a_host_compiler_that_gives_no_launch_values(run, tmp_path, not_gcc, host, lines):
    write(tmp_path, {"k.cu": '#include "launch.h"\n' + SCALE + host, "launch.h": LAUNCH})
    done = run("check", "k.cu", "--arch=sm_90", "--arch=sm_80", "--", not_gcc)
    told = [line for line in done.stdout.splitlines() if line.endswith("[not-checked]")]
    assert ([int(line.split(":")[1]) for line in told], done.stderr) == (lines, "")
    assert all("warning: Launches were not checked" in line and "-ccbin" in line for line in told)


async def test_the_editor_shows_it(start, tmp_path, not_gcc):
    editor = await start(options={"arch": "sm_90", "verify": False, "flags": [not_gcc], "trusted": True})
    text = SCALE + "void f(float* p) { scale<<<1, 2048>>>(p, 1); }\n"
    await editor.idle(uri := editor.open(write(tmp_path, {"k.cu": text})))
    assert editor.codes(uri) == [("not-checked", 4)]


def test_a_file_that_defines_a_callee_and_does_not_compile(tmp_path):
    calling = SCALE + "__device__ int far(int);\n__global__ void k(int* p) { *p = far(*p); }\n"
    path = write(tmp_path, {"k.cu": calling, "far.cu": "__device__ int far(int x) { return typo; }\n"})
    [finding] = analyze(path, "sm_90", flags=["-rdc=true"]).diagnostics
    assert (finding.code, finding.location.line) == ("not-checked", 5)
    assert "far.cu does not compile" in finding.text and "typo" in finding.text
    write(tmp_path, {"other.cu": "__device__ int far(int x) { return x; }\n"})
    assert analyze(path, "sm_90", flags=["-rdc=true"]).diagnostics == ()
