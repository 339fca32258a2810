"""Programs that ask about the machine: its system, its nvcc, its GPU and its Python."""

from __future__ import annotations

import os
import platform
import re
import sys

from warpgauge.project.builds.make.shell.files import Place
from warpgauge.project.builds.make.shell.filters import Answer, as_lines
from warpgauge.project.builds.make.shell.syntax import NotUnderstood
from warpgauge.project.builds.make.text import ANY
from warpgauge.project.builds.make.world import spelled

# The shell's own commands, and the GPU's, since the build is read for a machine that has one.
_ALWAYS_THERE = """nvidia-smi __nvcc_device_query type source . eval unset cd pushd popd read let local
    declare ulimit umask break continue return shift exec alias builtin""".split()
_PYTHON = re.compile(r"python[\d.]*(?:-config)?")
_ASKS_FOR_INCLUDES = re.compile(
    r"--includes|include_paths|get_include|get_python_inc|INCLUDEPY|['\"]include['\"]"
)
_ASKS_FOR_LIBRARIES = re.compile(r"--libs|--ldflags|library_paths|LIBDIR|showme:(?:link|lib)")


def probe(program: str, arguments: list[str], place: Place) -> Answer:
    name, machine = os.path.basename(program), place.world.machine
    major, minor = divmod(int(re.sub(r"\D", "", machine.gpu_arch)), 10)
    if name == "__nvcc_device_query" and not arguments:
        return f"{major}{minor}", 0
    if name == "nvidia-smi" and "--query-gpu=compute_cap" in arguments:
        header = [] if any("noheader" in each for each in arguments) else ["compute_cap"]
        return as_lines([*header, f"{major}.{minor}"])
    if name == "nvcc":
        return _nvcc(program, arguments, place)
    if name in ("uname", "arch"):
        system = {"-s": platform.system(), "-m": platform.machine(), "-r": platform.release()}
        if name == "arch" or set(arguments) <= set(system):
            wanted = ["-m"] if name == "arch" else arguments or ["-s"]
            return as_lines([" ".join(system[each] for each in ("-s", "-r", "-m") if each in wanted)])
    if name == "getconf" and arguments == ["LONG_BIT"]:
        return as_lines(["64"])
    if _PYTHON.fullmatch(name):
        return _python(program, " ".join(arguments), place)
    if name not in _ALWAYS_THERE and "/" not in program and not place.program(program):
        return "", 127
    raise NotUnderstood


def shape_of(program: str, arguments: list[str]) -> str:
    """What the output of a command that we cannot answer looks like."""
    asked = " ".join(arguments)
    is_python = _PYTHON.fullmatch(os.path.basename(program))
    includes, libraries = _ASKS_FOR_INCLUDES.search(asked), _ASKS_FOR_LIBRARIES.search(asked)
    if re.search(r"--cflags(?!-only-I)|--cxxflags|-D", asked):
        return ANY
    if "--cflags-only-I" in arguments or (is_python and includes and re.search("-I|--includes", asked)):
        return f"-I{ANY}"
    if libraries and not includes and (not is_python or re.search("-L|--l", asked)):
        return f"-L{ANY}"
    return ANY


def _nvcc(program: str, arguments: list[str], place: Place) -> Answer:
    machine, path = place.world.machine, place.program(program)
    if path is None:
        return "", 127
    own = {os.path.realpath(each) for each in (machine.nvcc, f"{machine.cuda_home}/bin/nvcc")}
    if os.path.realpath(path) not in own:
        raise NotUnderstood
    version = machine.cuda_version
    release = version.rpartition(".")[0]
    if arguments in (["--version"], ["-V"]):
        return as_lines(
            [
                "nvcc: NVIDIA (R) Cuda compiler driver",
                "Copyright (c) 2005-2025 NVIDIA Corporation",
                "Built on Wed_Jan_01_00:00:00_PM_PDT_2025",
                f"Cuda compilation tools, release {release}, V{version}",
                f"Build cuda_{release}.r{release}/compiler.0_0",
            ]
        )
    if arguments in (["--list-gpu-code"], ["-code-ls"], ["--list-gpu-arch"], ["-arch-ls"]):
        kind = "sm_" if "code" in arguments[0] else "compute_"
        return as_lines([kind + arch[3:] for arch in machine.archs if arch[-1].isdigit()])
    raise NotUnderstood


def _python(program: str, asked: str, place: Place) -> Answer:
    """Only the include folders, which are looked for beside the interpreter."""
    if not _ASKS_FOR_INCLUDES.search(asked) or re.search("-D|-L|--cflags|--l", asked):
        raise NotUnderstood
    python = place.program(program.removesuffix("-config")) or sys.executable
    homes = [spelled(os.path.dirname(os.path.dirname(each))) for each in (python, os.path.realpath(python))]
    version = re.search(r"python3\.\d+", os.path.realpath(python))
    name = version[0] if version else "python3*"

    def first(*patterns: str) -> list[str]:
        found = [path for pattern in patterns for path in place.world.glob("/", pattern)]
        if not found:
            raise NotUnderstood
        return found[:1]

    def package(path: str) -> list[str]:
        return first(*(f"{homes[0]}/{lib}/{name}/*-packages/{path}" for lib in ("lib", "local/lib")))

    if "include_paths" in asked:
        folders = package("torch/include") + package("torch/include/torch/csrc/api/include")
    elif "get_include" in asked:
        folders = package("pybind11/include" if "pybind11" in asked else "numpy/*core/include")
        if "pybind11" not in asked and "numpy" not in asked:
            raise NotUnderstood
    else:
        folders = first(*(f"{home}/include/{name}" for home in reversed(homes)))
        folders += package("pybind11/include") if "pybind11" in asked else []
    has_flags = re.search("-I|--includes", asked)
    if re.search(r"\[-?\d\]", asked) or (len(folders) > 1 and not has_flags):
        raise NotUnderstood
    return as_lines([" ".join(f"-I{folder}" if has_flags else folder for folder in folders)])
