"""The environment, the platform, and the programs that scripts commonly ask about CUDA."""

from __future__ import annotations

import os
import platform
import re
import shlex
import sys
from collections.abc import Callable
from typing import Any, NamedTuple

from warpgauge.project.builds.commands import Unknown
from warpgauge.project.builds.setup_py.language.methods import call_method
from warpgauge.project.builds.setup_py.language.run import Run
from warpgauge.project.builds.setup_py.language.values import Builtin, Instance, NotModelled, Opaque, constant
from warpgauge.project.builds.setup_py.library.paths import text_file

_COMPILES = re.compile(r"\.cu\b|nvcc\b.*\s-[co]\s|^-[co]$|^c?make\b")


class _PythonVersion(NamedTuple):
    major: int
    minor: int
    micro: int = 0


def capability(arch: str) -> tuple[int, int]:
    return divmod(int(re.sub(r"\D", "", arch)), 10)


def _output(run: Run, command: Any) -> str:
    """What the command would print. It is never started."""
    words = shlex.split(command) if isinstance(command, str) else [os.fspath(each) for each in command]
    machine = run.world.machine
    program, arguments = os.path.basename(words[0]), " ".join(words[1:])
    run.fetches_submodules |= program == "git" and "submodule" in words
    if program == "nvcc" and os.sep in words[0] and not _is_our_nvcc(run, words[0]):
        raise NotModelled
    if program == "nvcc" and arguments in ("-V", "--version"):
        release = machine.cuda_version.rpartition(".")[0]
        return (
            "nvcc: NVIDIA (R) Cuda compiler driver\nCopyright (c) NVIDIA Corporation\nBuilt on a day\n"
            f"Cuda compilation tools, release {release}, V{machine.cuda_version}\n"
            f"Build cuda_{release}.r{release}/compiler.0_0\n"
        )
    if program == "nvcc" and arguments in ("--list-gpu-arch", "--list-gpu-code"):
        kind = "compute" if arguments.endswith("arch") else "sm"
        return "".join(f"{kind}_{arch[3:]}\n" for arch in machine.archs if arch[-1].isdigit())
    if (program, arguments) == ("which", "nvcc"):
        return f"{machine.nvcc}\n"
    query = re.fullmatch(r"--query-gpu[= ]compute_cap --format[= ]csv(,noheader)?(?:,nounits)?", arguments)
    if program == "nvidia-smi" and query:
        return ("" if query[1] else "compute_cap\n") + "{}.{}\n".format(*capability(machine.gpu_arch))
    raise NotModelled


def _is_our_nvcc(run: Run, path: str) -> bool:
    machine = run.world.machine
    return run.world.canonical(path) in map(
        run.world.canonical, (machine.nvcc, f"{machine.cuda_home}/bin/nvcc")
    )


def _program(result: Callable[[Run, Any], Any], is_text: bool = False) -> Builtin:
    def start(run: Run, args: Any, **named: Any) -> Any:
        try:
            if run.unknown_in(args):
                raise NotModelled
            output = _output(run, args)
        except NotModelled:
            words = args if isinstance(args, list | tuple) else [args]
            if any(
                _COMPILES.search(each if isinstance(each, str) else each.prefix)
                for each in words
                if isinstance(each, str | Opaque)
            ):
                run.outcome.obstacle = Unknown(run.place.location, f"compiles with {run.place.quoted}")
            # Another process cannot change the script's lists.
            return run.unknown_call()
        decodes = is_text or any(map(named.get, ("text", "universal_newlines", "encoding")))
        return result(run, output if decodes else output.encode())

    return Builtin(start, takes_unknowns=True)


def _finished(run: Run, output: Any) -> Instance:
    names = {"stdout": output, "stderr": output[:0], "returncode": 0, "check_returncode": constant(None)}
    return Instance(names, is_partial=True)


def _started(run: Run, output: Any) -> Instance:
    stdout = Instance({"read": constant(output)}, is_partial=True)
    names = {"communicate": constant((output, output[:0])), "wait": constant(0), "returncode": 0}
    return Instance({**names, "stdout": stdout}, is_partial=True)


def _which(run: Run, program: str) -> str | None:
    if program in ("ninja", "nvidia-smi"):  # the build's machine is taken to have both
        return run.world.surroundings.which(program) or f"/usr/bin/{program}"
    return run.world.surroundings.which(program)


def _get_variable(run: Run, key: Any, default: Any = None) -> Any:
    return call_method(run, run.environment, "get", key, default)


def _to_bool(run: Run, text: str) -> int:
    words = "n no f false off 0 y yes t true on 1".split()
    return words.index(text.lower()) // 6


TABLE: dict[str, Any] = {
    **{"os.name": os.name, "sys.platform": sys.platform, "sys.maxsize": sys.maxsize},
    **{"subprocess.PIPE": -1, "subprocess.STDOUT": -2, "subprocess.DEVNULL": -3},
    "platform.system": constant(platform.system()),
    "platform.machine": constant(platform.machine()),
    "platform.python_implementation": constant("CPython"),
    "os.getenv": Builtin(_get_variable, takes_unknowns=True),
    "shutil.which": Builtin(_which),
    "distutils.spawn.find_executable": Builtin(_which),
    "distutils.util.strtobool": Builtin(_to_bool),
    "subprocess.check_output": _program(lambda run, output: output),
    "subprocess.getoutput": _program(lambda run, output: output.rstrip("\n"), is_text=True),
    "subprocess.run": _program(_finished),
    "subprocess.Popen": _program(_started),
    "os.popen": _program(text_file, is_text=True),
    **dict.fromkeys(
        ("subprocess.call", "subprocess.check_call", "os.system"), _program(lambda run, output: 0)
    ),
}
PER_RUN: dict[str, Callable[[Run], Any]] = {
    "os.environ": lambda run: run.environment,
    "sys.argv": lambda run: run.arguments,
    "sys.path": lambda run: run.search_path,
    "sys.prefix": lambda run: run.world.installed.prefix,
    "sys.exec_prefix": lambda run: run.world.installed.prefix,
    "sys.executable": lambda run: f"{run.world.installed.prefix}/bin/python",
    "sys.version": lambda run: "{}.{}.0".format(*run.world.installed.python_version),
    "sys.version_info": lambda run: _PythonVersion(*run.world.installed.python_version),
}
