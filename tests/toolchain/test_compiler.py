import json
import os
import subprocess

import pytest

from command_line import warpgauge
from programs import SCALE, ring, write
from warpgauge.toolchain.discovery import find_nvcc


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
