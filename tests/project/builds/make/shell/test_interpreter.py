"""The model of the shell, against the real one and the real nvcc."""

import os
import subprocess

import pytest
from warpgauge.project.builds.machine import machine_for
from warpgauge.project.builds.make.shell.interpreter import Shell
from warpgauge.project.builds.make.text import Text
from warpgauge.project.builds.make.world import World
from warpgauge.project.builds.surroundings import Surroundings

from makefiles import MACHINE, project
from warpgauge.model import Location
from warpgauge.settings import Settings

COMMANDS = r"""
NVCC --version | grep release | sed 's/.*release //' | sed 's/\,.*//'
NVCC --version | grep -oP 'release \K[0-9]+\.[0-9]+' | cut -d. -f1
NVCC -V | sed -n 's/^.*release \([0-9]\+\)\.\([0-9]*\).*$/\1\2/p'
NVCC --version | awk '/release/ {print $5, substr($NF,2)}' | tr -d ,
NVCC --version | egrep -o "V[0-9]+.[0-9]+" | cut -c2-
NVCC --version | tail -n 2 | head -1 | awk -F'[ ,]' '{print $5}' | sed -E 's/\./ /g; s/^/v/'
NVCC --list-gpu-code | sort -V | tail -1
test "013" -ge 13 -a 1 -lt 2; echo $?
[ "" -ge 1 ] 2>/dev/null; echo $?
[ -d src ] && [ ! -f src ] && echo yes || echo no
if which no-such-program >/dev/null 2>&1; then echo a; elif command -v sh; then echo b; fi
uname -s | tr '[:upper:]' '[:lower:]'; uname -m; getconf LONG_BIT
ls src/*.cu | wc -l; ls src; find . -name '*.cu' -not -path './src/*'
find src -type f \( -name '*.h' -o -name 'a.*' \) | sort -r | xargs
dirname $(dirname /a/b/c); basename a/b.cu .cu; cd src && pwd; readlink -f ..
expr 12 \>= 11; x=4; echo $((x * 10 + 2))
printf '%s\n' 11.8 9.2 11.8 | sort -n | uniq; echo -n a; echo "b  c"
grep -c define src/v.h; cat src/v.h | grep -w V | rev
case x86_64 in arm*|aarch64) echo a;; x86*) echo b;; esac
v=a.b.c; echo ${v%%.*} ${v#*.} ${none:-d}
""".strip()


def output(root, command, machine=MACHINE):
    world = World(Surroundings(str(root), machine), Location("Makefile", 1))
    inherited = {"PATH": Text(os.environ["PATH"])}
    return Shell(world, str(root), inherited.get, world.doubt("asks")).output_of(Text(command))


@pytest.mark.parametrize("command", COMMANDS.splitlines())
def test_the_output_is_the_real_one(tmp_path, command):
    machine = machine_for(Settings())
    command = command.replace("NVCC", machine.nvcc)
    project(tmp_path, {"src/a.cu": "", "src/b.cu": "", "src/v.h": "#define V 12\n#define VV 1\n"})
    real = subprocess.run(command, shell=True, cwd=tmp_path, capture_output=True, text=True).stdout
    found = output(tmp_path, command, machine)
    assert real and (found.chars, found.doubts) == (real.rstrip("\n"), frozenset())


@pytest.mark.parametrize(
    ("command", "answer"),
    [
        ("nvidia-smi --query-gpu=compute_cap --format=csv,noheader | head -n1 | sed 's/\\.//g'", "90"),
        ("nvidia-smi --query-gpu=compute_cap --format=csv | tail -n +2", "9.0"),
        ("which __nvcc_device_query >/dev/null && __nvcc_device_query", "90"),
        ("echo '12.4 >= 11.8' | bc", "1"),
    ],
)
def test_programs_that_need_not_be_installed(tmp_path, command, answer):
    assert output(tmp_path, command).chars == answer


def test_the_folders_of_python_and_pytorch_are_found_beside_the_interpreter(tmp_path):
    torch = "env/lib/python3.12/site-packages/torch/include"
    names = ["env/bin/python", "env/include/python3.12/a.h", f"{torch}/torch/csrc/api/include/a.h"]
    project(tmp_path, dict.fromkeys(names, ""))
    asked = "from torch.utils.cpp_extension import *; print(' '.join('-I' + p for p in include_paths()))"
    found = output(tmp_path, f'env/bin/python -c "{asked}"').chars
    assert found == f"-I{tmp_path}/{torch} -I{tmp_path}/{torch}/torch/csrc/api/include"
    found = output(tmp_path, "env/bin/python -c \"import sysconfig; print(sysconfig.get_path('include'))\"")
    assert found.chars == f"{tmp_path}/env/include/python3.12"


@pytest.mark.parametrize(
    "command",
    [
        "date",
        "echo a | sed y/a/b/",
        "echo a | awk '{x++}'",
        "echo 'a",
        "echo aaa | grep -E '(a+)+b'",
        "date | wc -l",
    ],
)
def test_what_is_not_modelled_is_in_doubt(tmp_path, command):
    assert output(tmp_path, command).doubts
