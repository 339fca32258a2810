import json
import os
import shutil
import subprocess
import sys

import pytest

from programs import SCALE, ring, write
from warpgauge.toolchain.discovery import find_nvcc


def warpgauge(*words, cwd=None, **env):
    command = [sys.executable, "-m", "warpgauge", *map(str, words)]
    answer = subprocess.run(command, cwd=cwd, env={**os.environ, **env}, capture_output=True, text=True)
    assert "Traceback" not in answer.stderr
    return answer


def test_check_a_folder_as_json(tmp_path):
    write(tmp_path, {"a.cu": SCALE, "sub/b.cu": ring(cells="N"), ".hidden/c.cu": "broken"})
    answer = warpgauge(
        "check", ".", "--arch", "9.0", "--arch=A100", "--format=json", "--", "-DN=72", cwd=tmp_path
    )
    found = json.loads(answer.stdout)
    assert (answer.returncode, found["schema"], found["diagnostics"]) == (0, 1, [])
    assert [(k["name"], k["arch"]) for k in found["kernels"]] == [
        (name, arch) for name in ("scale", "ring") for arch in ("sm_90", "sm_80")
    ]
    kernel = found["kernels"][2]
    assert (kernel["path"], kernel["line"], kernel["max_block"]) == (str(tmp_path / "sub/b.cu"), 1, 768)
    assert kernel["recommended"] == {
        "block": 256,
        "blocks_per_sm": 3,
        "occupancy": 0.375,
        "limited_by": ["registers"],
    }


def test_a_file_that_does_not_compile_is_an_error_even_when_silenced(tmp_path):
    path = write(tmp_path, {"k.cu": "__global__ void k() { x; } // warpgauge: ignore[compile-error]"})
    answer = warpgauge("check", path)
    assert (answer.returncode, "no figures" in answer.stdout) == (1, True)


def test_text_stays_text_in_the_terminal(tmp_path):
    path = write(tmp_path, {"[red]x\x1b[2J.cu": '#error "[/bold] \x1b[31m"\n'})
    output = warpgauge("check", path).stdout
    assert ("[red]x" in output, "[/bold]" in output, "\x1b" in output) == (True, True, False)


BOMB = (
    "#define A0 x x x x x x x x\n"
    + "".join(f"#define A{n + 1} {f'A{n} ' * 8}\n" for n in range(12))
    + "A12\n"
)


@pytest.mark.parametrize(
    ("content", "words", "said"),
    [
        (None, [], "does not exist"),
        (b"\x00\x01\x02", [], "binary"),
        (SCALE.encode("utf-16"), [], "UTF-16"),
        (SCALE, ["--arch", "sm_99"], "unknown architecture"),
        (SCALE, ["--arch", "sm_20"], "cannot compile for sm_20"),
        (SCALE, ["--nvcc", "/nowhere/nvcc"], "the setting nvcc"),
        (SCALE, ["--nvcc", shutil.which("true")], "is not nvcc"),
        (SCALE, ["--", "-ccbin=/nowhere/g++"], "host compiler"),
        (SCALE, ["--", "-D__GNUC__=99"], "rejects the host compiler"),
        (SCALE, ["--", "--no-such-flag"], "no-such-flag"),
        (SCALE, ["--set", "max_fil_mb=1"], "did you mean 'max_file_mb'"),
        (SCALE + " " * 2**21, ["--set", "max_file_mb=1"], "max_file_mb"),
        (BOMB, ["--set", "max_output_mb=4"], "max_output_mb"),
        (BOMB, ["--set", "compile_timeout_s=1"], "compile_timeout_s"),
        (SCALE, ["--set", "compiler_memory_mb=100", "--set", "cache_mb=0"], "compiler_memory_mb"),
    ],
    ids=lambda value: value[:20] if isinstance(value, str) else "",
)
def test_what_cannot_run_says_why(tmp_path, content, words, said):
    path = write(tmp_path, {"k.cu": content}) if content else tmp_path / "k.cu"
    answer = warpgauge("check", path, *words)
    assert (answer.returncode, answer.stdout) == (2, "")
    assert said in answer.stderr


@pytest.mark.parametrize(
    "source",
    [
        "template <int N> struct S { static const int v = S<N + 1>::v; };\n"
        "__global__ void k(int* p) { *p = S<0>::v; }",
        '#include "k.cu"\n' + SCALE,
    ],
    ids=["endless template", "include cycle"],
)
def test_endless_code_is_a_compile_error(tmp_path, source):
    answer = warpgauge("check", write(tmp_path, {"k.cu": source}), "--format=json")
    assert (answer.returncode, json.loads(answer.stdout)["diagnostics"][0]["code"]) == (1, "compile-error")


def toolkit_with_ptxas(folder, script):
    """A real nvcc whose ptxas is `script`, in which REAL is the real one."""
    listing = subprocess.run(
        [find_nvcc(), "--dryrun", "-E", "-x", "cu", os.devnull], capture_output=True, text=True
    )
    home = next(line.partition("=")[2] for line in listing.stderr.split("\n") if "_HERE_=" in line)
    write(folder, {"ptxas": f"#!/bin/sh\n{script.replace('REAL', home + '/ptxas')}\n"}).chmod(0o755)
    wrapper = (
        f'#!/bin/sh\nexec 3>&1\nsaid=$({find_nvcc()} "$@" 2>&1 >&3)\n'
        f'printf "%s\\n" "$said" | sed "s|^#. PATH=|&{folder}:|" >&2\n'
    )
    write(folder, {"nvcc": wrapper}).chmod(0o755)
    return folder / "nvcc"


@pytest.mark.parametrize(
    ("script", "said"),
    [
        ("kill -9 $$", "ptxas died"),
        ("exec sleep 60", "compile_timeout_s"),
        ('REAL "$@" 2>&1 | sed s/Used/Took/', "does not know"),
        ('REAL "$@" 2>&1 | sed "s/barriers/barriers, 4 kilobytes shared/"', "does not know"),
        ("echo what >&2; exit 3", "ptxas failed: what"),
    ],
)
def test_a_compiler_that_misbehaves(tmp_path, script, said):
    nvcc, limit = toolkit_with_ptxas(tmp_path / "bin", script), 8 if "sleep" in script else 600
    answer = warpgauge(
        "check", write(tmp_path, {"k.cu": SCALE}), "--nvcc", nvcc, "--set", f"compile_timeout_s={limit}"
    )
    assert (answer.returncode, said in answer.stderr) == (2, True), answer.stderr


def test_a_toolkit_replaced_in_place_is_not_served_from_the_cache(tmp_path):
    path, figures = write(tmp_path, {"k.cu": ring(cells=72)}), []
    for script in ('exec REAL "$@"', 'exec REAL -maxrregcount=40 "$@"'):
        nvcc = toolkit_with_ptxas(tmp_path / "bin", script)
        figures.append(
            json.loads(warpgauge("check", path, "--nvcc", nvcc, "--arch=90", "--format=json").stdout)
        )
    assert [each["kernels"][0]["registers"] for each in figures] == [80, 40]


def test_occupancy():
    asked = ("occupancy", "--arch", "sm_10", "--registers", 33, "--block")
    assert json.loads(warpgauge(*asked, 192, "--format=json").stdout)["blocks_per_sm"] == 1
    refused = warpgauge(*asked, 224)
    assert (refused.returncode, "8,448" in refused.stdout) == (1, True)
    assert warpgauge(*asked, 0).returncode == 2


def test_doctor():
    assert "trial compile" in warpgauge("doctor").stdout
    broken = warpgauge("doctor", "--nvcc", "/nowhere")
    assert (broken.returncode, "fix" in broken.stdout) == (1, True)
