"""Runs `setup.py build_ext`, and records its compile commands in place of running them.

    python setup_probe.py RECORD CUDA_VERSION CAPABILITY SETUP_PY ARGUMENT...

This runs in the project's Python, which may be old and does not have warpgauge. CAPABILITY is used where
PyTorch sees no GPU. Each line of RECORD is JSON, written at once, so that a failure loses nothing.
"""

from __future__ import annotations

import importlib
import json
import os
import runpy
import shlex
import subprocess
import sys
import types
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

_is_building = False


def _record(*entry: object) -> None:
    os.write(_RECORD, (json.dumps(entry) + "\n").encode())


def _optional(name: str) -> Any:
    try:
        return importlib.import_module(name)
    except Exception:
        return None


def _is_skipped(words: list[str], folder: str, env: Mapping[str, str]) -> bool:
    """Records a command. Questions, such as a version or a trial compile, are left to run."""
    name = os.path.basename(words[0])
    variables = {key: value for key, value in env.items() if str(key).startswith("NVCC_")}
    if "--version" in words or "-V" in words:
        return False
    if name == "cmake" and {"--build", "--install"}.intersection(words):
        return True
    if name == "ninja" and _is_building:
        with suppress(OSError), open(os.path.join(folder, "build.ninja"), errors="surrogateescape") as file:
            # PyTorch writes each extension's file over the one before.
            _record("ninja", folder, file.read(), variables)
        return True
    _record("command", folder, words, variables)
    sources = [
        os.path.realpath(os.path.join(folder, w)) for w in words if w.endswith((".cu", ".cpp", ".cc", ".c"))
    ]
    is_trial = sources and all(each.startswith(os.environ["TMPDIR"] + os.sep) for each in sources)
    builds = name in ("make", "ar") or name.startswith("nvcc") or {"-c", "-shared"}.intersection(words)
    is_program = name.startswith("python") or name in ("sh", "bash", "git")
    return bool(_is_building and builds and not is_trial and not is_program)


def _intercept_programs() -> None:
    start = subprocess.Popen.__init__

    def recording(self: Any, args: Any, *more: Any, **keywords: Any) -> None:
        with suppress(ValueError, TypeError, IndexError):
            words = shlex.split(args) if isinstance(args, str) else [os.fsdecode(word) for word in args]
            folder = os.path.abspath(keywords.get("cwd") or os.curdir)
            if _is_skipped(words, folder, keywords.get("env") or os.environ):
                args = ["true"]
        start(self, args, *more, **keywords)

    subprocess.Popen.__init__ = recording  # type: ignore[method-assign]
    setuptools = _optional("setuptools")
    distribution = (setuptools or importlib.import_module("distutils.dist")).Distribution
    run_command = distribution.run_command

    def building(self: Any, command: str) -> None:
        global _is_building
        _is_building = True
        run_command(self, command)

    distribution.run_command = building


def _note_opened_files(event: str, arguments: tuple[Any, ...]) -> None:
    if event == "open" and isinstance(arguments[0], str) and "-packages/" not in arguments[0]:
        _record("opened", os.path.abspath(arguments[0]))


def _answer_for_torch(torch: Any, cuda_version: str, capability: str) -> None:
    # PyTorch refuses an nvcc of another major version, and its CPU build any. Neither changes a flag.
    if (torch.version.cuda or "").split(".")[0] != cuda_version.split(".")[0]:
        torch.version.cuda = ".".join(cuda_version.split(".")[:2])
    if torch.cuda.is_available():
        return
    major, minor = map(int, capability.split("."))
    device = types.SimpleNamespace(major=major, minor=minor, name="NVIDIA GPU")
    built_for = (getattr(torch._C, "_cuda_getArchFlags", str)() or f"sm_{major}{minor}").split()
    answers = {
        "_is_compiled": True,
        "is_available": True,
        "device_count": 1,
        "current_device": 0,
        "get_device_capability": (major, minor),
        "get_device_properties": device,
        "get_device_name": device.name,
        "get_arch_list": built_for,
    }
    for name, answer in answers.items():
        setattr(torch.cuda, name, lambda *_, answer=answer, **__: answer)


def _supply_pkg_resources() -> None:
    """Newer setuptools lack it, and scripts mostly want it only to compare versions."""
    version = _optional("packaging.version")
    if version and not _optional("pkg_resources"):
        module = sys.modules["pkg_resources"] = types.ModuleType("pkg_resources")
        vars(module).update(parse_version=version.parse, packaging=sys.modules["packaging"])


if __name__ == "__main__":
    _RECORD = os.open(sys.argv[1], os.O_WRONLY | os.O_APPEND | os.O_CREAT)
    _version, _capability = sys.argv[2:4]
    sys.argv = sys.argv[4:]
    sys.path[0] = os.path.dirname(sys.argv[0])
    _intercept_programs()
    _supply_pkg_resources()
    if _torch := _optional("torch"):
        _answer_for_torch(_torch, _version, _capability)
    sys.addaudithook(_note_opened_files)
    runpy.run_path(sys.argv[0], run_name="__main__")
